"""Workers on a Dask cluster, which must see the inputs under the same paths."""

import logging
import math
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from kmquant.batch.schedule import Pool
from kmquant.errors import KmquantError, OptionError

PATIENCE = 10  # seconds, for the scheduler to answer and again for a worker to join


@contextmanager
def remote_pool(address: str) -> Iterator[Pool]:
    try:
        dask: Any = import_module("distributed")
    except ImportError as error:
        raise KmquantError("--scheduler needs Dask; install kmquant's `dask` extra") from error
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # our one line says it
    try:
        client = dask.Client(address, timeout=PATIENCE, set_as_default=False)
    except ValueError as error:
        raise OptionError(f"--scheduler takes tcp://HOST:PORT, not {address!r}") from error
    except OSError as error:
        raise KmquantError(f"no Dask scheduler answers at {address}; check that it runs") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise KmquantError(f"no workers; start one with `dask worker {address}`") from error
        workers = sum(client.nthreads().values())
        try:
            # Dask sets how many images a machine holds: one for each thread of its workers.
            yield Pool(client.get_executor(pure=False), workers, math.inf, 1, (dask.KilledWorker,))
        except (CancelledError, dask.client.ClosedClientError) as error:
            raise KmquantError(f"lost {address}; resume with --skip-existing") from error
        except ImportError as error:
            raise KmquantError(f"{error} on a worker; install this kmquant there") from error
