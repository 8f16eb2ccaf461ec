/* Shape inference for one op. */
#pragma once

#include "eager/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An unknown rank or dimension is -1, and an unknown type 0. */
typedef struct TF_ShapeAndType {
  int num_dims;
  int64_t* dims;
  TF_DataType dtype;
} TF_ShapeAndType;

typedef struct TF_ShapeAndTypeList {
  int num_items;
  TF_ShapeAndType* items;
} TF_ShapeAndTypeList;

/* Each item starts as a scalar. A setter ignores an index that the list lacks. */
TF_ShapeAndTypeList* TF_NewShapeAndTypeList(int num_shapes);
void TF_ShapeAndTypeListSetShape(TF_ShapeAndTypeList* shape_list, int index, const int64_t* dims,
                                 int num_dims);
void TF_ShapeAndTypeListSetUnknownShape(TF_ShapeAndTypeList* shape_list, int index);
void TF_ShapeAndTypeListSetDtype(TF_ShapeAndTypeList* shape_list, int index, TF_DataType dtype);
void TF_DeleteShapeAndTypeList(TF_ShapeAndTypeList* shape_list);

/* Uses the op's attributes, but neither its inputs nor any type. `input_tensors` is NULL, or
 * has a value or NULL for each input. `input_tensor_as_shapes` has no effect, as in TensorFlow.
 * The resource shapes must be NULL, since no op here has a resource. */
void TFE_InferShapes(TFE_Op* op, TF_ShapeAndTypeList* input_shapes, TF_Tensor** input_tensors,
                     TF_ShapeAndTypeList* input_tensor_as_shapes,
                     TF_ShapeAndTypeList** input_resource_shapes_and_types,
                     TF_ShapeAndTypeList** output_shapes,
                     TF_ShapeAndTypeList*** output_resource_shapes_and_types, TF_Status* status);

#ifdef __cplusplus
}
#endif
