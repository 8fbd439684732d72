// Reads images between their pixels.
#pragma once

#include "converter/graph/node.h"

namespace mote::convert {

enum class Filter : uint8_t { kNearest, kLinear, kCubic };

// The weight that a linear or cubic filter gives to a pixel at this distance, which is not negative.
Value filter_weight(Filter filter, Value distance, double cubic_a);

// What lies beyond an image. A mirror stands on the centre of the outermost pixel, or on its outer edge.
enum class Beyond : uint8_t { kZeros, kBorder, kMirrorAtCentre, kMirrorAtEdge };

// Samples images [N, spatial..., C] at points, giving [N, P, C]. `coordinates` has, for each spatial axis, the
// positions [N, P] in pixels.
Value sample_points(Value images, const Values& coordinates, Filter filter, Beyond beyond);

}  // namespace mote::convert
