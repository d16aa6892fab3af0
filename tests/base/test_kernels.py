import numba

from isocost.base import compiling


def test_other_code_can_compile_a_function_that_has_no_module():
    def generated(value):
        return value + 1

    generated.__module__ = None
    listener = compiling._CompileAnnouncer()
    with numba.core.event.install_listener("numba:compile", listener):
        assert numba.njit(generated)(1) == 2
    assert not listener.announced
