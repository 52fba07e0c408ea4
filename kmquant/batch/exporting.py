"""The file that `--export-palette` asks for."""

from kmquant.batch.plan import Job
from kmquant.batch.request import Request
from kmquant.batch.work import Product
from kmquant.errors import OutputError
from kmquant.files import write_file
from kmquant.palettes import Palette, palette_format


class PaletteFile:
    def __init__(self, path: str, request: Request) -> None:
        self._path, self._format, self._request = path, palette_format(path), request

    def write(self, palette: Palette, *, trial: bool = False) -> None:
        dry_run = trial or self._request.dry_run
        data = palette.to_bytes(self._format)
        write_file(self._path, data, force=self._request.force, dry_run=dry_run)

    def vet(self, job: Job, product: Product) -> Product:
        """The product, or a failure if its palette cannot be written: then neither is."""
        if product.report.status == "kept" and not product.result:
            return Product(job.failure("it has no indexed form to take a palette from; use -o"))
        try:
            if product.result:
                self.write(product.result.palette, trial=True)
        except OutputError as error:
            return Product(job.failure(str(error)))
        return product
