import typing


def checked(function):
    return typing.get_type_hints(function)
