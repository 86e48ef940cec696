"""Build an ONNX graph, an operator at a time."""

from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.export.outputs import distinct_names

ML_DOMAIN = "ai.onnx.ml"


class Graph:
    """Nodes and constants, under names that no column has."""

    def __init__(self, onnx: Any, inputs: list[str]) -> None:
        self._onnx = onnx
        self._taken = set(inputs)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def name(self, wish: str) -> str:
        name = distinct_names([wish], self._taken)[0] if wish in self._taken else wish
        self._taken.add(name)
        return name

    def apply(self, operator: str, *operands: Any, into: str = "", **attributes: Any) -> str:
        """Add a node and name its result. An operand is a result's name, or a constant."""
        inputs = [each if isinstance(each, str) else self.constant(each) for each in operands]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = self._onnx.numpy_helper.from_array(value)
        output = self.name(into or f"{operator}_{len(self.nodes)}")
        domain = ML_DOMAIN if operator in ("LabelEncoder", "TreeEnsemble") else ""
        node = self._onnx.helper.make_node(operator, inputs, [output], domain=domain, **attributes)
        self.nodes.append(node)
        return output

    def list_on_last_node(self, **lists: Array) -> None:
        """Long lists of whole numbers, which `make_node` would inspect one by one."""
        for name, numbers in lists.items():
            attribute = self.nodes[-1].attribute.add(name=name, type=self._onnx.AttributeProto.INTS)
            attribute.ints.extend(numbers.astype(np.int64).tolist())

    def constant(self, value: Any) -> str:
        name = self.name(f"constant_{len(self.constants)}")
        self.constants.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def cast(self, operand: str, dtype: type) -> str:
        return self.apply("Cast", operand, to=self._type(dtype))

    def declare(self, name: str, dtype: Any, *widths: int, about: str) -> Any:
        shape = ["rows", *widths]
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), shape, about)

    def _type(self, dtype: Any) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
