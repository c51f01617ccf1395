import json
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from invstore.declaration.experiment import parse
from invstore.declaration.reading import shipped_studies
from invstore.declaration.reference import reference
from invstore.declaration.schema import json_schema

SCHEMA = json.loads((Path(__file__).parents[2] / "schemas/declaration.schema.json").read_bytes())


def test_the_shipped_schema_is_valid_and_up_to_date():
    Draft202012Validator.check_schema(SCHEMA)
    assert json_schema() == SCHEMA, "Run: make schema"


@pytest.mark.parametrize("name", shipped_studies())
def test_a_shipped_study_meets_the_schema_and_has_its_file_name(name):
    Draft202012Validator(SCHEMA).validate(tomllib.loads(shipped_studies()[name].read_text("utf-8")))
    assert parse(name).name == name


@pytest.mark.parametrize("change", [{"priors": 1}, {"prior": "gausian"}, {"beta": []}, {"n": 0.5}])
def test_the_schema_refuses_mistakes(study, change):
    assert Draft202012Validator(SCHEMA).is_valid(study)
    assert not Draft202012Validator(SCHEMA).is_valid(study | change)


def test_the_reference_page_is_current_and_describes_every_parameter():
    page = (Path(__file__).parents[2] / "docs" / "reference.md").read_text("utf-8")
    assert page == reference() + "\n", "run make schema"
    assert "| None |" not in page
