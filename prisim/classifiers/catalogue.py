"""The classifiers that a spec can name."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from prisim.classifiers.baselines.ifnn import Ifnn
from prisim.classifiers.baselines.sdt import Sdt
from prisim.classifiers.baselines.tnn import Tnn
from prisim.classifiers.cnn.network import Cnn
from prisim.classifiers.interface import Classifier
from prisim.classifiers.prinet.network import Prinet
from prisim.classifiers.user_code import user_classifier_type
from prisim.errors import unknown_name
from prisim.plugins import is_import_path

CLASSIFIERS: dict[str, type[Classifier]] = {
    "prinet": Prinet,
    "cnn": Cnn,
    "tnn": Tnn,
    "ifnn": Ifnn,
    "sdt": Sdt,
}


def classifier_type(name: Any) -> type[Classifier]:
    if is_import_path(name):
        return user_classifier_type(name)
    if not isinstance(name, str) or name not in CLASSIFIERS:
        raise unknown_name("classifier", name, CLASSIFIERS)
    return CLASSIFIERS[name]


def _named(given: Any) -> Any:
    fields = {"name": given} if isinstance(given, str) else given
    if not isinstance(fields, dict):
        return fields
    return classifier_type(fields.get("name")).model_validate(fields)


AnyClassifier = Annotated[SerializeAsAny[Classifier], BeforeValidator(_named)]
"""In a spec: a name or an import path, or fields with one as `name`."""
