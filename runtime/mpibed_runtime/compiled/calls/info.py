"""Info objects."""

from __future__ import annotations

import os

from mpibed_runtime.api.info import Info
from mpibed_runtime.compiled.kinds import InOut, Out
from mpibed_runtime.compiled.strings import OutText, Texts
from mpibed_runtime.compiled.table import F08, F77, C, call, call_in
from mpibed_runtime.core.errors import ErrorClass, MpiError


@call
def Info_create(info: Out[Info]) -> None:
    info.set(Info.Create())


@call_in(C)
def Info_create_env(argc: int, argv: Texts, info: Out[Info]) -> None:
    info.set(Info.Create_env(argv.first(argc)))


@call_in(F77, F08, name="Info_create_env")
def _create_env_without_arguments(info: Out[Info]) -> None:
    info.set(Info.Create_env())


@call
def Info_dup(info: Info, newinfo: Out[Info]) -> None:
    newinfo.set(info.Dup())


@call
def Info_free(info: InOut[Info]) -> None:
    with info.held() as (held,):
        held.Free()


@call
def Info_set(info: Info, key: str, value: str) -> None:
    info.Set(key, value)


@call
def Info_delete(info: Info, key: str) -> None:
    info.Delete(key)


@call
def Info_get(info: Info, key: str, valuelen: int, value: OutText, flag: Out[bool]) -> None:
    if valuelen < 0:
        raise MpiError(ErrorClass.ARG, f"length {valuelen} is negative")
    found = info.Get(key)
    flag.set(found is not None)
    if found is not None:
        value.set(found, valuelen)


def set_sized(text: str, target: OutText, length: InOut[int]) -> None:
    """Store as much as `length` allows, and then set it to what is needed. In C it counts the zero byte."""
    ending, room = int(not length.fortran), length.get()
    if room > 0:
        target.set(text, room - ending)
    length.set(len(os.fsencode(text)) + ending)


@call
def Info_get_string(info: Info, key: str, buflen: InOut[int], value: OutText, flag: Out[bool]) -> None:
    found = info.Get(key)
    flag.set(found is not None)
    if found is not None:
        set_sized(found, value, buflen)


@call
def Info_get_valuelen(info: Info, key: str, valuelen: Out[int], flag: Out[bool]) -> None:
    found = info.Get(key)
    flag.set(found is not None)
    if found is not None:
        valuelen.set(len(os.fsencode(found)))


@call
def Info_get_nkeys(info: Info, nkeys: Out[int]) -> None:
    nkeys.set(info.Get_nkeys())


@call
def Info_get_nthkey(info: Info, n: int, key: OutText) -> None:
    key.set(info.Get_nthkey(n))
