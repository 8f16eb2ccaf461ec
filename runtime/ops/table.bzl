"""Every op, with TensorFlow's names for it and for its inputs and attributes."""

def _op(name, inputs, types = "SameType", shapes = "SameShapes", indices = None, attrs = {}, outputs = "1"):
    """One row of the table.

    Args:
      name: the op's name.
      inputs: the names of its data inputs. A single one that ends in [] is a list.
      types: the function of runtime/core/inference.h that gives its outputs' types.
      shapes: the one that gives their shapes.
      indices: a last input of int32 that the host reads: its name, and that of its type attribute.
      attrs: the kind of each attribute, by name. A bool is false unless it is set.
      outputs: how many it has, as a C++ expression. None for an op that only graphs use.

    Returns:
      A struct of the arguments.
    """
    return struct(
        name = name,
        inputs = inputs,
        types = types,
        shapes = shapes,
        indices = indices,
        attrs = attrs,
        outputs = outputs,
    )

OPS = [
    _op("Identity", ["input"]),
    _op("IdentityN", ["input[]"], types = "EachType", outputs = "input.size()"),
    _op("Add", ["x", "y"], shapes = "BroadcastShape"),
    _op("AddV2", ["x", "y"], shapes = "BroadcastShape"),
    _op("Sub", ["x", "y"], shapes = "BroadcastShape"),
    _op("Mul", ["x", "y"], shapes = "BroadcastShape"),
    _op("Neg", ["x"]),
    _op("Relu", ["features"]),
    _op("ReluGrad", ["gradients", "features"], shapes = "CommonShape"),
    _op("MatMul", ["a", "b"], shapes = "MatMulShape", attrs = {"transpose_a": "bool", "transpose_b": "bool"}),
    _op("Sum", ["input"], shapes = "SumShape", indices = ("reduction_indices", "Tidx"), attrs = {"keep_dims": "bool"}),
    _op("Reshape", ["tensor"], shapes = "ReshapeShape", indices = ("shape", "Tshape")),
    _op("Const", [], types = "DeclaredType", shapes = "ConstShape", outputs = None),
    _op("Placeholder", [], types = "DeclaredType", shapes = "DeclaredShape", outputs = None),

    # Despite their names, these two pack and unpack the values of a parallel device.
    _op("TPUReplicatedInput", ["inputs[]"], shapes = "CommonShape"),
    _op("TPUReplicatedOutput", ["input"], types = "ReplicaTypes", shapes = "ReplicaShapes", attrs = {"num_replicas": "int"}, outputs = "num_replicas"),
]
