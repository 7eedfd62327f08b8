"""The base of every typed setting, and one-line validation errors."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from surefoot.core.errors import SurefootError, unknown


class Settings(BaseModel):
    """Frozen settings that refuse unknown keys."""

    model_config: ClassVar[ConfigDict] = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and cls.model_config["extra"] == "forbid":
            for key in data:
                if key not in cls.model_fields:
                    raise ValueError(str(unknown("key", key, cls.model_fields)))
        return data

    @classmethod
    def parse(cls, data: Any, where: str = "") -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            problem = error.errors()[0]
            # Union members show up in the location as type names, such as `list[str]`.
            keys = [str(k) for k in problem["loc"] if "[" not in str(k) and k not in _TYPE_TAGS]
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] not in ("value_error", "missing"):
                message += f", not {problem['input']!r}"
            path = ".".join(filter(None, [where, *keys]))
            raise SurefootError(f"{path}: {message}" if path else message) from None


_TYPE_TAGS = ("str", "float", "int", "constrained-float")
