// What the classifiers and regressors of ai.onnx.ml share.
#pragma once

#include "converter/import/context.h"

namespace mote::convert {

// Numbered as TreeEnsemble numbers them.
enum class Transform : uint8_t { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };

// From the text attribute post_transform.
Transform transform_of(const Context& c);
Value transformed(Value scores, Transform transform);

// [N, features], from that or from one row.
Value as_rows(Value x);

// From classlabels_strings, or else from the attribute that this operator has for integers.
Array class_labels(const Context& c, const char* integers);
// The label of the first highest score in each row.
Item best_label(const Array& labels, Value scores);
// Two columns, from the one that a two-class model gives for its second class.
Value both_margins(Value margin);

}  // namespace mote::convert
