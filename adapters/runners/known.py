"""The runners that nh can read test by test, and the ways in which a project can declare its test command."""

from .aliases import declared_package_script
from .cargo import CARGO
from .go import GO
from .jest import JEST, VITEST
from .jvm import GRADLE, MAVEN
from .mocha import MOCHA
from .node import NODE
from .pytest import PYTEST
from .unittest import UNITTEST

RUNNERS = (PYTEST, UNITTEST, JEST, VITEST, MOCHA, NODE, GO, CARGO, MAVEN, GRADLE)

# One row for each language. A project gets the first command that it declares in each.
DECLARATIONS = (
    (PYTEST.declared, UNITTEST.declared),
    (declared_package_script, NODE.declared),
    (GO.declared,),
    (CARGO.declared,),
    (MAVEN.declared, GRADLE.declared),
)
