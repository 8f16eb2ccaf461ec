/* Reading protocol buffers, since two writers need not give the same bytes for one message. */
#include <stdio.h>
#include <string.h>

#include "support.h"

static uint64_t TakeVarint(const unsigned char** next) {
  uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    value |= (uint64_t)(**next & 127) << shift;
    if (*(*next)++ < 128) return value;
  }
}

Field Whole(const TF_Buffer* buffer) { return (Field){buffer->data, buffer->length}; }

Field FieldOf(Field message, int number, int skip) {
  for (const unsigned char* next = message.bytes; next && next < message.bytes + message.number;) {
    const uint64_t tag = TakeVarint(&next);
    Field field = {NULL, (tag & 7) == 5 ? sizeof(float) : TakeVarint(&next)};
    if ((tag & 7) != 0) {
      field.bytes = next;
      next += field.number;
    }
    if ((int)(tag >> 3) == number && skip-- == 0) return field;
  }
  return (Field){NULL, 0};
}

Field Named(Field message, int number, const char* key) {
  for (int i = 0;; ++i) {
    const Field each = FieldOf(message, number, i);
    if (!each.bytes || strcmp(TextOf(FieldOf(each, 1, 0)), key) == 0) return each;
  }
}

const char* TextOf(Field field) {
  static char text[128];
  if (!field.bytes) return "absent";
  snprintf(text, sizeof text, "%.*s", (int)field.number, field.bytes);
  return text;
}

const char* ShapeTextOf(Field shape) {
  if (FieldOf(shape, /*unknown_rank*/ 3, 0).number) return "?";
  int64_t dims[8];
  int rank = 0;
  for (; FieldOf(shape, /*dim*/ 2, rank).bytes; ++rank) {
    dims[rank] = FieldOf(FieldOf(shape, 2, rank), /*size*/ 1, 0).number;
  }
  return ShapeText(dims, rank);
}
