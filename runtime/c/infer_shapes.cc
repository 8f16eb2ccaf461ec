#include <algorithm>

#include "runtime/c/eager/internal.h"

using namespace runtime;

namespace {

template <typename Change>
void ChangeItem(TF_ShapeAndTypeList* list, int index, Change change) {
  if (list && list->items && index >= 0 && index < list->num_items) change(list->items[index]);
}

Specs InputSpecs(const TF_ShapeAndTypeList* shapes, TF_Tensor** tensors) {
  Specs specs;
  for (const PartialShape& shape : ShapesOf(shapes)) {
    const TF_Tensor* tensor = tensors ? tensors[specs.size()] : nullptr;
    specs.push_back(tensor ? TensorSpec::Of(tensor->value) : TensorSpec{{}, shape});
  }
  return specs;
}

}  // namespace

std::vector<PartialShape> runtime::ShapesOf(const TF_ShapeAndTypeList* list) {
  Required(list, "the list of shapes");
  std::vector<PartialShape> shapes;
  for (const TF_ShapeAndType& item : ToVector(list->items, list->num_items, "items")) {
    shapes.push_back(ToPartialShape(item.dims, item.num_dims));
  }
  return shapes;
}

TF_ShapeAndTypeList* TF_NewShapeAndTypeList(int num_shapes) {
  return Guarded(nullptr, nullptr, [&] {
    auto items = std::make_unique<TF_ShapeAndType[]>(num_shapes);
    return new TF_ShapeAndTypeList{num_shapes, items.release()};
  });
}

void TF_ShapeAndTypeListSetShape(TF_ShapeAndTypeList* shape_list, int index, const int64_t* dims,
                                 int num_dims) {
  ChangeItem(shape_list, index, [&](TF_ShapeAndType& item) {
    // A bad shape keeps its rank and gets no dims, so whatever reads it reports the fault.
    const bool has_dims = dims && num_dims > 0 && num_dims <= kMaxRank;
    int64_t* copy = has_dims ? new (std::nothrow) int64_t[num_dims] : nullptr;
    if (copy) std::copy_n(dims, num_dims, copy);
    delete[] item.dims;
    item = {num_dims, copy, item.dtype};
  });
}

void TF_ShapeAndTypeListSetUnknownShape(TF_ShapeAndTypeList* shape_list, int index) {
  TF_ShapeAndTypeListSetShape(shape_list, index, nullptr, -1);
}

void TF_ShapeAndTypeListSetDtype(TF_ShapeAndTypeList* shape_list, int index, TF_DataType dtype) {
  ChangeItem(shape_list, index, [&](TF_ShapeAndType& item) { item.dtype = dtype; });
}

void TF_DeleteShapeAndTypeList(TF_ShapeAndTypeList* shape_list) {
  if (!shape_list) return;
  for (int i = 0; i < shape_list->num_items; ++i) delete[] shape_list->items[i].dims;
  delete[] shape_list->items;
  delete shape_list;
}

void TFE_InferShapes(TFE_Op* op, TF_ShapeAndTypeList* input_shapes, TF_Tensor** input_tensors,
                     TF_ShapeAndTypeList*, TF_ShapeAndTypeList** input_resource_shapes_and_types,
                     TF_ShapeAndTypeList** output_shapes,
                     TF_ShapeAndTypeList*** output_resource_shapes_and_types, TF_Status* status) {
  Guarded(status, [&] {
    Required(op, "op").error.Rethrow();
    Required(output_shapes, "output_shapes");
    if (op->function) throw NoSuchOp(op->name);
    if (input_resource_shapes_and_types || output_resource_shapes_and_types) {
      throw Error(TF_UNIMPLEMENTED, "no op has a resource, so pass NULL for resource shapes");
    }
    const std::vector<PartialShape> shapes =
        op->operation().OutputShapes(InputSpecs(input_shapes, input_tensors));
    *output_shapes = TF_NewShapeAndTypeList(shapes.size());
    if (!*output_shapes) throw std::bad_alloc();
    for (size_t i = 0; i < shapes.size(); ++i) {
      TF_ShapeAndTypeListSetUnknownShape(*output_shapes, i);
      if (const PartialShape& shape = shapes[i]) {
        TF_ShapeAndTypeListSetShape(*output_shapes, i, shape->data(), shape->size());
      }
    }
  });
}
