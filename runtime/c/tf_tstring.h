/* The elements of a TF_STRING tensor. Clients test for this guard to choose how to read them. */
#ifndef TENSORFLOW_C_TF_TSTRING_H_
#define TENSORFLOW_C_TF_TSTRING_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It has TensorFlow's layout. All zeros is the empty string. */
typedef struct TF_TString {
  uint64_t words[3];
} TF_TString;

void TF_StringInit(TF_TString* string);

/* `string` has been initialised. It becomes empty if memory runs out. */
void TF_StringCopy(TF_TString* string, const char* bytes, size_t size);

/* Frees what a copy took. A tensor does that for its elements, unless TF_NewTensor made it. */
void TF_StringDealloc(TF_TString* string);

const char* TF_StringGetDataPointer(const TF_TString* string);
size_t TF_StringGetSize(const TF_TString* string);

/* TensorFlow has each under a second name. */
#define TF_TString_Init TF_StringInit
#define TF_TString_Copy TF_StringCopy
#define TF_TString_Dealloc TF_StringDealloc
#define TF_TString_GetDataPointer TF_StringGetDataPointer
#define TF_TString_GetSize TF_StringGetSize

#ifdef __cplusplus
}
#endif

#endif
