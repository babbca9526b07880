"""The types that the stubs and the modules share."""

from collections.abc import Mapping
from os import PathLike
from types import GenericAlias, UnionType
from typing import Any, Literal, Protocol, TypeAlias, TypedDict


class PydanticModel(Protocol):
    def model_json_schema(self) -> dict[str, Any]: ...


class PydanticAdapter(Protocol):
    def json_schema(self) -> dict[str, Any]: ...


class Tensor(Protocol):
    """A PyTorch tensor on the CPU."""

    def detach(self) -> Any: ...


class Unenforced(TypedDict):
    keyword: str
    pointer: str
    reason: str


class Violation(TypedDict):
    path: str
    message: str


Document: TypeAlias = str | bytes | bool | Mapping[str, Any] | PydanticModel | PydanticAdapter
Annotation: TypeAlias = type[Any] | GenericAlias | UnionType
Schema: TypeAlias = Document | Annotation | PathLike[str]
Columns: TypeAlias = str | list[str] | tuple[str, ...]
Quoting: TypeAlias = Literal["standard", "none"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]
KeyOrder: TypeAlias = Literal["any", "guided", "declared"]
ExtraKeys: TypeAlias = Literal["allow", "forbid"]
Whitespace: TypeAlias = Literal["flexible", "single-line", "compact"]
Syntax: TypeAlias = Literal["gbnf", "lark"]
Optimization: TypeAlias = Literal["shared-prefix", "forced-tokens", "drafts", "custom-kernels"]
