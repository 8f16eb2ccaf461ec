#pragma once

#include "runtime/core/error.h"
#include "runtime/testing/check.h"

#define CHECK_THROWS(expression, expected_code) \
  do {                                          \
    TF_Code thrown = TF_OK;                     \
    try {                                       \
      expression;                               \
    } catch (const ::runtime::Error& error) {   \
      thrown = error.code();                    \
    }                                           \
    CHECK(thrown == (expected_code));           \
  } while (0)
