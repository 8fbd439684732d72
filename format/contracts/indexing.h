// Kernels that index, sample and search, and those for signals.
#pragma once

#include "format/contract.h"

namespace mote {

// int64 amounts [2 * rank] go before each axis and then after each. The optional fill is one element.
MOTE_CONTRACT(kPad, Pad, (x, amounts, fill), .shape_inputs = input_set(amounts));
MOTE_SLOTS(kPad, pad);
// out[.., j, ..] is the sum over t of weights[j, t] * x[.., indices[j, t], ..]. An index outside the axis adds no term.
MOTE_CONTRACT(kResample, Resample, (x, indices, weights), .rows = Rows::kSameOffAxis, .takes_epilogue = true);
MOTE_SLOTS(kResample, resample_f32);
// Coordinates [..., K] and the sizes [K] of the axes that they index give row-major positions [...].
MOTE_CONTRACT(kFlattenIndices, None, (coordinates, sizes));
MOTE_SLOTS(kFlattenIndices, flatten_indices);
MOTE_CONTRACT(kTruePositions, None, (mask), .shape_inputs = input_set(mask));
MOTE_SLOTS(kTruePositions, true_positions);
// x [rows, width] with each of the updates [M, width], in order, folded into the row that int64 places [M] gives.
// `scatter` writes it over the row, for any type, and has no parameters.
MOTE_CONTRACT(kScatter, Scatter, (x, places, updates), .overwrites = Overwrites::kFirst);
MOTE_SLOTS(kScatter, scatter, scatter_f32, scatter_f64, scatter_i64);
// The int64 indices of the first k elements along the last axis, sorted, with equal ones in the order of their indices.
MOTE_CONTRACT(kTopK, TopK, (x, k), .shape_inputs = input_set(k));
MOTE_SLOTS(kTopK, top_k_f32, top_k_f64, top_k_i64);
// x [N, H, W, C], regions [R, 4] as top, left, height and width in pixels, and the int64 images [R] that they belong to
// give [R, height, width, C].
MOTE_CONTRACT(kRegionPool, RegionPool, (x, regions, images));
MOTE_SLOTS(kRegionPool, region_pool_f32, region_pool_f64);
// Boxes [B, N, 4] are a lower corner and an upper, and scores [B, C, N]. A box goes if its intersection over union is
// above `overlap`, or its score not above the optional threshold. Gives int32 [B, C, min(most, N)]: the kept boxes from
// the best down, and then -1.
MOTE_CONTRACT(kSuppressOverlaps, None, (boxes, scores, most, overlap, threshold), .shape_inputs = input_set(most));
MOTE_SLOTS(kSuppressOverlaps, suppress_overlaps_f32);
// x is real [..., N, 1] or complex [..., N, 2], and the output complex.
MOTE_CONTRACT(kFourier, None, (x));
MOTE_SLOTS(kFourier, fourier_f64);
MOTE_CONTRACT(kRandom, Random, (sizes), .shape_inputs = input_set(sizes), .is_random = true);
MOTE_SLOTS(kRandom, random_f32);

}  // namespace mote
