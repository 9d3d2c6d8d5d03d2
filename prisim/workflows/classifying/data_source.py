"""Where a job's labelled sequences come from: a scenario, or a user's file."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from prisim.workflows.classifying.data_plan import DataPlan
from prisim.workflows.classifying.labelled_file import LabelledFile

DataSource = DataPlan | LabelledFile


def _of_its_kind(given: Any) -> Any:
    from_file = isinstance(given, LabelledFile) or (isinstance(given, dict) and "file" in given)
    return (LabelledFile if from_file else DataPlan).model_validate(given)


AnyData = Annotated[DataSource, BeforeValidator(_of_its_kind)]
