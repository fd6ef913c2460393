"""Reads the declarations of swath/c_api.h, and binds them with ctypes."""

import ctypes
import re
from types import SimpleNamespace

SCALARS = {
    "void": None,
    "char": ctypes.c_char,
    "int": ctypes.c_int,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    "int32_t": ctypes.c_int32,
    "uint32_t": ctypes.c_uint32,
    "int64_t": ctypes.c_int64,
}
CALLBACK = r"(\w+) \(\*(\w+)\)\((.*)\)"


def declarations(path):
    """Each name's kind and meaning. The members of a struct are a list, and anything else is text.

    Whatever is not understood is an error, so nothing in the header escapes the tests.
    """
    code = re.sub(r'//.*|(?m:^#.*|^extern "C" \{$|^\}$)', "", path.read_text())
    found = {}
    for statement in re.findall(r" ?((?:[^;{]|\{[^}]*\})+);", " ".join(code.split())):
        if match := re.fullmatch(r"enum \{(.*)\}", statement):
            for constant in match[1].split(","):
                name, value = constant.split("=")
                found[name.strip()] = ("constant", int(value))
        elif match := re.fullmatch(r"typedef struct (\w+) \{ (.*); \} \1", statement):
            found[match[1]] = ("struct", match[2].split("; "))
        elif match := re.fullmatch(r"typedef struct (\w+) \1", statement):
            found[match[1]] = ("handle", None)
        elif match := re.fullmatch(rf"typedef (\w+ \w+|{CALLBACK})", statement):
            found[name_of(match[1])] = ("typedef", match[1])
        else:
            match = re.fullmatch(r"SWATH_API ([\w *]+ \w+)\( ?(.*)\)", statement)
            assert match, f"not understood: {statement}"
            parameters = [] if match[2] == "void" else match[2].split(", ")
            found[name_of(match[1])] = ("function", [match[1], *parameters])
    return found


def name_of(declaration):
    return re.search(r"(\w+)(?:\[|\)|$)", declaration)[1]


def bind(header, library):
    """The constants, the structs and the functions, without the prefix `swath_`."""
    types, names = dict(SCALARS), {}

    def type_of(declaration):
        if match := re.fullmatch(CALLBACK, declaration):
            return ctypes.CFUNCTYPE(types[match[1]], *map(type_of, match[3].split(", ")))
        base, *rest = re.findall(r"\w+", declaration.replace("const", ""))
        result = types[base]
        for _ in range(declaration.count("*")):
            special = {None: ctypes.c_void_p, ctypes.c_char: ctypes.c_char_p}
            result = special.get(result) or ctypes.POINTER(result)
        return result * names[rest[-1]] if "[" in declaration else result

    for name, (kind, meaning) in declarations(header).items():
        if kind == "constant":
            names[name] = meaning
        elif kind == "function":
            names[name] = function = getattr(library, name)
            function.restype, *arguments = map(type_of, meaning)
            function.argtypes = arguments
        elif kind == "struct":
            fields = [(name_of(member), type_of(member)) for member in meaning]
            names[name] = types[name] = type(name, (ctypes.Structure,), {"_fields_": fields})
        else:
            names[name] = types[name] = type_of(meaning) if kind == "typedef" else None
    return SimpleNamespace(**{name[len("swath_") :]: value for name, value in names.items()})
