// Setting the attributes of an eager op, and of an operation in a graph.
#include "runtime/c/eager/internal.h"
#include "runtime/c/graph.h"

using namespace runtime;

namespace {

void Store(TF_OperationDescription& desc, const std::string& name, Attribute value) {
  desc.node.operation.attributes[name] = Shared(std::move(value));
}

// As in TensorFlow, an input's own type counts once it has been added. Generated clients rely on
// that: after the inputs, they set each type attribute to its default.
void Store(TFE_Op& op, const std::string& name, Attribute value) {
  if (op.definition && op.definition->InferredAttributes(op.input_types()).count(name)) return;
  op.attributes.values[name] = Shared(std::move(value));
}

// A fault waits for TFE_Execute or TF_FinishOperation.
template <typename Target, typename Make>
void Set(Target* target, const char* name, Make make) {
  if (target) target->error.Try([&] { Store(*target, RequiredText(name, "attr_name"), make()); });
}

template <typename Target, typename Make>
void Set(Target* target, const char* name, TF_Status* status, Make make) {
  Guarded(status, [&] { Store(Required(target, "op"), RequiredText(name, "attr_name"), make()); });
}

std::vector<std::string> Texts(const void* const* values, const size_t* lengths, int count) {
  const std::vector<size_t> sizes = ToVector(lengths, count, "lengths");
  std::vector<std::string> texts;
  for (const void* value : ToVector(values, count, "values")) {
    texts.push_back(ToBytes(value, sizes[texts.size()]));
  }
  return texts;
}

std::vector<bool> Flags(const unsigned char* values, int count) {
  const std::vector<unsigned char> bytes = ToVector(values, count, "values");
  return {bytes.begin(), bytes.end()};
}

std::vector<PartialShape> Shapes(const int64_t* const* dims, const int* num_dims, int count) {
  const std::vector<int> ranks = ToVector(num_dims, count, "num_dims");
  std::vector<PartialShape> shapes;
  for (const int64_t* sizes : ToVector(dims, count, "dims")) {
    shapes.push_back(ToPartialShape(sizes, ranks[shapes.size()]));
  }
  return shapes;
}

}  // namespace

void TFE_OpSetAttrBool(TFE_Op* op, const char* attr_name, unsigned char value) {
  Set(op, attr_name, [&] { return value != 0; });
}

void TFE_OpSetAttrInt(TFE_Op* op, const char* attr_name, int64_t value) {
  Set(op, attr_name, [&] { return value; });
}

void TFE_OpSetAttrFloat(TFE_Op* op, const char* attr_name, float value) {
  Set(op, attr_name, [&] { return value; });
}

void TFE_OpSetAttrType(TFE_Op* op, const char* attr_name, TF_DataType value) {
  Set(op, attr_name, [&] { return value; });
}

void TFE_OpSetAttrString(TFE_Op* op, const char* attr_name, const void* value, size_t length) {
  Set(op, attr_name, [&] { return ToBytes(value, length); });
}

void TFE_OpSetAttrShape(TFE_Op* op, const char* attr_name, const int64_t* dims, int num_dims,
                        TF_Status* status) {
  Set(op, attr_name, status, [&] { return ToPartialShape(dims, num_dims); });
}

void TFE_OpSetAttrTensor(TFE_Op* op, const char* attr_name, TF_Tensor* value, TF_Status* status) {
  Set(op, attr_name, status, [&] { return Required(value, "value").value.Clone(); });
}

void TFE_OpSetAttrBoolList(TFE_Op* op, const char* attr_name, const unsigned char* values,
                           int num_values) {
  Set(op, attr_name, [&] { return Flags(values, num_values); });
}

void TFE_OpSetAttrIntList(TFE_Op* op, const char* attr_name, const int64_t* values,
                          int num_values) {
  Set(op, attr_name, [&] { return ToVector(values, num_values, "values"); });
}

void TFE_OpSetAttrFloatList(TFE_Op* op, const char* attr_name, const float* values,
                            int num_values) {
  Set(op, attr_name, [&] { return ToVector(values, num_values, "values"); });
}

void TFE_OpSetAttrTypeList(TFE_Op* op, const char* attr_name, const TF_DataType* values,
                           int num_values) {
  Set(op, attr_name, [&] { return ToVector(values, num_values, "values"); });
}

void TFE_OpSetAttrStringList(TFE_Op* op, const char* attr_name, const void* const* values,
                             const size_t* lengths, int num_values) {
  Set(op, attr_name, [&] { return Texts(values, lengths, num_values); });
}

void TFE_OpSetAttrShapeList(TFE_Op* op, const char* attr_name, const int64_t** dims,
                            const int* num_dims, int num_values, TF_Status* status) {
  Set(op, attr_name, status, [&] { return Shapes(dims, num_dims, num_values); });
}

void TF_SetAttrBool(TF_OperationDescription* desc, const char* attr_name, unsigned char value) {
  Set(desc, attr_name, [&] { return value != 0; });
}

void TF_SetAttrInt(TF_OperationDescription* desc, const char* attr_name, int64_t value) {
  Set(desc, attr_name, [&] { return value; });
}

void TF_SetAttrFloat(TF_OperationDescription* desc, const char* attr_name, float value) {
  Set(desc, attr_name, [&] { return value; });
}

void TF_SetAttrType(TF_OperationDescription* desc, const char* attr_name, TF_DataType value) {
  Set(desc, attr_name, [&] { return value; });
}

void TF_SetAttrString(TF_OperationDescription* desc, const char* attr_name, const void* value,
                      size_t length) {
  Set(desc, attr_name, [&] { return ToBytes(value, length); });
}

void TF_SetAttrShape(TF_OperationDescription* desc, const char* attr_name, const int64_t* dims,
                     int num_dims) {
  Set(desc, attr_name, [&] { return ToPartialShape(dims, num_dims); });
}

void TF_SetAttrTensor(TF_OperationDescription* desc, const char* attr_name, TF_Tensor* value,
                      TF_Status* status) {
  Set(desc, attr_name, status, [&] { return Required(value, "value").value.Clone(); });
}

void TF_SetAttrBoolList(TF_OperationDescription* desc, const char* attr_name,
                        const unsigned char* values, int num_values) {
  Set(desc, attr_name, [&] { return Flags(values, num_values); });
}

void TF_SetAttrIntList(TF_OperationDescription* desc, const char* attr_name, const int64_t* values,
                       int num_values) {
  Set(desc, attr_name, [&] { return ToVector(values, num_values, "values"); });
}

void TF_SetAttrFloatList(TF_OperationDescription* desc, const char* attr_name, const float* values,
                         int num_values) {
  Set(desc, attr_name, [&] { return ToVector(values, num_values, "values"); });
}

void TF_SetAttrTypeList(TF_OperationDescription* desc, const char* attr_name,
                        const TF_DataType* values, int num_values) {
  Set(desc, attr_name, [&] { return ToVector(values, num_values, "values"); });
}

void TF_SetAttrStringList(TF_OperationDescription* desc, const char* attr_name,
                          const void* const* values, const size_t* lengths, int num_values) {
  Set(desc, attr_name, [&] { return Texts(values, lengths, num_values); });
}

void TF_SetAttrShapeList(TF_OperationDescription* desc, const char* attr_name,
                         const int64_t* const* dims, const int* num_dims, int num_values) {
  Set(desc, attr_name, [&] { return Shapes(dims, num_dims, num_values); });
}
