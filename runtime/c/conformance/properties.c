#include <stdio.h>

#include "support.h"

/* Each tensor is its type's number and its shape, with a star if its value is known. */
static const struct {
  const char *node, *inputs, *outputs;
} kCases[] = {
    {"x", "", "1[?,2] "},
    {"anything", "", "1? "},
    {"weights", "", "1[2,3]* "},
    {"product", "1[?,2] 1[2,3]* ", "1[?,3] "},
    {"total", "1[?,3] 9[]* ", "1[3] "},
    {"sizes", "1[?,3] ", "3[2] "},
    {"reshaped", "1? 3[2] ", "1[?,3] "},
    {"less", "1[?,3] 1[3] ", "10[?,3] "},
    {"filled", "3[1]* 2[]* ", "2[3] "},
    {"vague", "1? 1[3] ", "1? "},
    {"no such node", "", ""},
};

static void BuildGraph(void) {
  const TF_Output x = Placeholder("x", TF_FLOAT, "[?,2]");
  const TF_Output anything = Placeholder("anything", TF_FLOAT, "?");
  const TF_Output weights = Constant("weights", "float[2,3] 1 2 3 4 5 6");
  const TF_Output product = Apply("MatMul", "product", x, weights);
  const TF_Output axis = Apply("Identity", "axis", Constant("zero", "int64[] 0"), kNone);
  const TF_Output total = Apply("Sum", "total", product, axis);
  const TF_Output sizes = Apply("Shape", "sizes", product, kNone);
  Apply("Less", "less", Apply("Reshape", "reshaped", anything, sizes), total);
  Apply("Fill", "filled", Apply("Shape", "length", total, kNone), Constant("one", "double[] 1"));
  Apply("Mul", "vague", anything, total);
}

static void ExpectList(TF_GraphProperties* all, const char* node, int is_output,
                       const char* expected) {
  int count = -1;
  (is_output ? TF_GetOutputPropertiesListSize : TF_GetInputPropertiesListSize)(all, node, &count,
                                                                               status);
  TF_Buffer* buffers[] = {TF_NewBuffer(), TF_NewBuffer()};
  (is_output ? TF_GetOutputPropertiesList : TF_GetInputPropertiesList)(all, node, buffers, count,
                                                                       status);
  char text[128] = "", *end = text;
  for (int i = 0; i < count; ++i) {
    const Field tensor = Whole(buffers[i]);
    end += sprintf(end, "%d%s%s ", (int)FieldOf(tensor, /*dtype*/ 1, 0).number,
                   ShapeTextOf(FieldOf(tensor, 2, 0)),
                   FieldOf(tensor, /*value*/ 3, 0).bytes ? "*" : "");
  }
  Expect(node, text, expected);
  TF_DeleteBuffer(buffers[0]);
  TF_DeleteBuffer(buffers[1]);
}

void TestGraphProperties(void) {
  graph = TF_NewGraph();
  BuildGraph();
  TF_GrapplerItem* item = TF_NewGrapplerItem(graph, status);
  TF_DeleteGraph(graph);
  for (int with_values = 1; with_values >= 0; --with_values) {
    TF_GraphProperties* all = TF_NewGraphProperties(item);
    ExpectList(all, "x", 1, "");
    TF_InferStatically(all, 1, 0, with_values, with_values, status);
    ExpectCode("inferring a whole graph", TF_OK);
    for (size_t i = 0; with_values && i < sizeof kCases / sizeof *kCases; ++i) {
      ExpectList(all, kCases[i].node, 0, kCases[i].inputs);
      ExpectList(all, kCases[i].node, 1, kCases[i].outputs);
    }
    if (!with_values) ExpectList(all, "product", 0, "1[?,2] 1[2,3] ");
    TF_DeleteGraphProperties(all);
  }
  TF_DeleteGrapplerItem(item);
}
