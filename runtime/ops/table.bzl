"""Every op, with TensorFlow's names for it and for its inputs, output and attributes."""

def _op(name, inputs, output = "output", types = "NumberType", shapes = "SameShapes", type_attribute = "kOneT", indices = None, attrs = {}, outputs = "1"):
    """One row of the table.

    Args:
      name: the op's name.
      inputs: the names of its inputs. A single one that ends in [] is a list.
      output: the name of its output.
      types: the function of runtime/core/inference.h that gives its outputs' types.
      shapes: the one that gives their shapes.
      type_attribute: whether its attribute T is one type (kOneT), a list (kListT) or absent (kNoT).
      indices: the input of axes or sizes, which the host reads, and its type attribute.
      attrs: the kind of each attribute, by name. A bool is false unless it is set.
      outputs: how many it has, as a C++ expression. None for an op that only graphs use.

    Returns:
      A struct of the arguments.
    """
    return struct(
        name = name,
        inputs = inputs,
        output = output,
        types = types,
        shapes = shapes,
        type_attribute = type_attribute,
        indices = indices,
        attrs = attrs,
        outputs = outputs,
    )

def _binary(name, **others):
    return _op(name, ["x", "y"], "z", shapes = "BroadcastShape", **others)

OPS = [
    _op("Identity", ["input"], types = "SameType"),
    _op("IdentityN", ["input[]"], types = "EachType", type_attribute = "kListT", outputs = "input.size()"),
    _binary("Add"),
    _binary("AddV2"),
    _binary("Sub"),
    _binary("Mul"),
    _op("Neg", ["x"], "y"),
    _op("Relu", ["features"], "activations"),
    _op("ReluGrad", ["gradients", "features"], "backprops", shapes = "CommonShape"),
    _binary("Equal", types = "EqualType"),
    _binary("Less", types = "LessType"),
    _binary("LogicalAnd", types = "BoolType", type_attribute = "kNoT"),
    _binary("LogicalOr", types = "BoolType", type_attribute = "kNoT"),
    _op("LogicalNot", ["x"], "y", types = "BoolType", type_attribute = "kNoT"),
    _op("MatMul", ["a", "b"], "product", shapes = "MatMulShape", attrs = {"transpose_a": "bool", "transpose_b": "bool"}),
    _op("Sum", ["input", "reduction_indices"], shapes = "SumShape", indices = ("reduction_indices", "Tidx"), attrs = {"keep_dims": "bool"}),
    _op("Reshape", ["tensor", "shape"], types = "SameType", shapes = "ReshapeShape", indices = ("shape", "Tshape")),
    _op("Fill", ["dims", "value"], types = "ComputedType", shapes = "FillShape", indices = ("dims", "index_type")),
    _op("Shape", ["input"], types = "IndexType", shapes = "RankShape", attrs = {"out_type": "type"}),
    _op("StringFormat", ["inputs[]"], types = "StringType", shapes = "FormatShape", type_attribute = "kListT", attrs = {"template": "string", "summarize": "int"}),
    _op("Const", [], types = "DeclaredType", shapes = "ConstShape", outputs = None),
    _op("Placeholder", [], types = "DeclaredType", shapes = "DeclaredShape", outputs = None),

    # Despite their names, these two pack and unpack the values of a parallel device.
    _op("TPUReplicatedInput", ["inputs[]"], types = "SameType", shapes = "CommonShape"),
    _op("TPUReplicatedOutput", ["input"], "outputs", types = "ReplicaTypes", shapes = "ReplicaShapes", attrs = {"num_replicas": "int"}, outputs = "num_replicas"),
]
