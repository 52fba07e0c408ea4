from kmquant.analysis.pca import set_of, tiles_of

__all__ = ["set_of", "tiles_of"]
