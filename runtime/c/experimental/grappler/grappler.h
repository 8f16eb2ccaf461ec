/* The static types and shapes of a whole graph. */
#pragma once

#include "../../c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifndef TF_Bool
#define TF_Bool unsigned char
#endif

/* extensions/grappler_item.h makes one from a graph. */
typedef struct TF_GrapplerItem TF_GrapplerItem;
typedef struct TF_GraphProperties TF_GraphProperties;

/* The item must outlive the result. */
TF_GraphProperties* TF_NewGraphProperties(const TF_GrapplerItem* item);
void TF_DeleteGraphProperties(TF_GraphProperties* graph_properties);

/* An item has no feeds, so the first flag has no effect. The second gives TF_UNIMPLEMENTED. The
 * last two add the value of a Const, of a Shape that is fully known, and of their Identity. */
void TF_InferStatically(TF_GraphProperties* graph_properties, TF_Bool assume_valid_feeds,
                        TF_Bool aggressive_shape_inference, TF_Bool include_input_tensor_values,
                        TF_Bool include_output_tensor_values, TF_Status* status);

/* `name` is an operation's. The size is 0 for any other name, and before the inference. */
void TF_GetInputPropertiesListSize(TF_GraphProperties* graph_properties, const char* name,
                                   int* num_values, TF_Status* status);
void TF_GetOutputPropertiesListSize(TF_GraphProperties* graph_properties, const char* name,
                                    int* num_values, TF_Status* status);

/* Each buffer gets a serialized OpInfo.TensorProperties. An unknown dimension is negative. */
void TF_GetInputPropertiesList(TF_GraphProperties* graph_properties, const char* name,
                               TF_Buffer** properties, int num_values, TF_Status* status);
void TF_GetOutputPropertiesList(TF_GraphProperties* graph_properties, const char* name,
                                TF_Buffer** properties, int num_values, TF_Status* status);

#ifdef __cplusplus
}
#endif
