"""Moved."""

from importlib import import_module
from typing import Any

from isocost.display import displayed


class Displayed(displayed.Displayed):
    def document(self) -> Any:
        return import_module("isocost.assess.views.assessment").assessment_document(self)

    def plots(self) -> Any:
        return import_module("isocost.assess.views.assessment").assessment_pictures(self).kinds()
