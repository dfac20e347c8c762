"""What the OpenAPI document must say that FastAPI cannot see."""

from typing import Any

from multicrit.data.ratings import Schema
from multicrit.service.guards import OPEN_PATHS


def document_columns(openapi: dict[str, Any], schema: Schema) -> None:
    """Name this model's criteria and scales, so that generated clients and the docs' examples are right."""
    ratings = {
        name: {"type": ["number", "null"], "minimum": scale.low, "maximum": scale.high}
        for name, scale in zip(schema.columns, schema.scales, strict=True)
    }

    def fields(properties: dict[str, Any]) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "additionalProperties": False}

    shapes = openapi["components"]["schemas"]
    for review in ("Review", "UserReview", "PatchRating"):
        criteria = fields({name: ratings[name] for name in schema.criteria})
        shapes[review]["properties"] |= {"overall": ratings["overall"], "criteria": criteria}
    for question in ("Recommend", "RecommendMany", "Explain"):
        options = shapes[question]["properties"]
        options["weights"]["anyOf"][0] = fields({name: {"type": "number", "minimum": 0} for name in schema.criteria})
        options["minimum"]["anyOf"][0] = fields({name: {"type": "number"} for name in schema.columns})
    shapes["Recommend"]["examples"] = [{"user": "ann", "n": 5, "weights": dict.fromkeys(schema.criteria[:1], 2)}]


def document_key(openapi: dict[str, Any]) -> None:
    """The guard checks the key before any route runs."""
    openapi["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in openapi["paths"].items():
        for operation in () if path in OPEN_PATHS else operations.values():
            operation["security"] = [{"key": []}]
