"""The keywords that name a usage history, for `rightsize` and `plan`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from podledger.api.objects import path_or_none, texts
from podledger.model.errors import InputError
from podledger.workspace.options import Options

if TYPE_CHECKING:
    from podledger.inputs.history.saved import HistoryReader


def history_reader_of(
    prometheus: str | None,
    token: str | None,
    headers: Mapping[str, str] | None,
    ca_file: str | os.PathLike[str] | None,
    match: str | Iterable[str],
    history: str,
    until: str | datetime | None,
    load: str | os.PathLike[str] | None,
    save: str | os.PathLike[str] | None = None,
) -> Callable[[Options], HistoryReader] | None:
    """Returns None if no history is named."""
    # numpy takes long to import.
    from podledger.inputs.history import promql, saved
    from podledger.inputs.history.reading import read_history
    from podledger.inputs.history.servers import UrlServer

    if prometheus is not None and load is not None:
        raise InputError("prometheus and load both give the history", "pass one")
    if save is not None and prometheus is None:
        raise InputError("save is for a history that is read from a server", "pass prometheus, or drop it")
    reader: HistoryReader
    if prometheus is not None:
        server = UrlServer(prometheus, token=token, headers=headers, ca_file=path_or_none(ca_file))
        reader = partial(read_history, server, promql.window(history, until), matchers=promql.matchers(texts(match)))
        reader = reader if save is None else saved.saving(reader, os.fspath(save))
    elif load is not None:
        reader = saved.loading(os.fspath(load))
    else:
        return None
    return lambda options: reader
