import pytest
from pictures import photo

import kmquant


def test_another_format_may_not_exceed_max_size():
    result = kmquant.quantize(photo(64, 64), max_size=1500)
    with pytest.raises(kmquant.OutputError, match="max_size"):
        result.to_bytes("bmp")
