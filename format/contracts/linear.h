// Float matrix products and windows. Images are channels-last: [N, spatial..., C].
#pragma once

#include "format/contract.h"

namespace mote {

// A convolution, or with no axes in its window a dense layer on x [..., K]. The weights are packed, and the bias is
// optional. Weights that are not float32 are read by helper 0, to which the scales and zero points belong.
MOTE_CONTRACT(kPackedConv, Conv, (x, weights, bias, scales, zero_points), .rows = Rows::kWindow, .takes_epilogue = true,
              .widens_input = true);
MOTE_SLOTS(kPackedConv, conv_f32);
// Helpers, which share the inputs of the kernel that calls them. See runtime/kernels/linear/operands.h.
MOTE_CONTRACT(kPanels, None, (x, weights, bias, scales, zero_points));
MOTE_SLOTS(kPanels, panels_f16, panels_raised_f16, panels_bf16, panels_i8, panels_i4);
// Rearranges row-major matrices [groups, depth, columns], of any type, into fb::WeightLayout::Panels8.
MOTE_CONTRACT(kPack, None, (matrices));
MOTE_SLOTS(kPack, pack_panels);
// kPackedConv with fewer products, given the result of kFastConvWeights.
MOTE_CONTRACT(kFastConv, Conv, (x, weights, bias, scales, zero_points, transformed), .rows = Rows::kWindow,
              .takes_epilogue = true, .widens_input = true);
MOTE_SLOTS(kFastConv, fast_conv_f32);
// x and the bias are left out.
MOTE_CONTRACT(kFastConvWeights, ToomCook, (x, weights, bias, scales, zero_points), .runs_at_load = true);
MOTE_SLOTS(kFastConvWeights, fast_conv_weights_f32);
// Weights [kernel..., 1, C], and an optional bias [C].
MOTE_CONTRACT(kDepthwise, Conv, (x, weights, bias), .rows = Rows::kWindow, .takes_epilogue = true,
              .widens_input = true);
MOTE_SLOTS(kDepthwise, depthwise_f32);
// A convolution of channels-first x [N, C, spatial...], whose result is channels-first too. Weights are [kernel..., C /
// groups, M], and the optional bias [M].
MOTE_CONTRACT(kPlaneConv, Conv, (x, weights, bias), .takes_epilogue = true, .widens_input = true);
MOTE_SLOTS(kPlaneConv, plane_conv_f32);
// a [..., M, K] and b [..., K, N].
MOTE_CONTRACT(kMatMul, MatMul, (a, b), .takes_epilogue = true, .widens_input = true);
MOTE_SLOTS(kMatMul, matmul_f32);
MOTE_CONTRACT(kPlainMatMul, MatMul, (a, b));
MOTE_SLOTS(kPlainMatMul, matmul_f64, matmul_i32, matmul_i64);
// Queries [..., Q, D], keys [..., D, K] and values [..., K, E]. The scores are scaled, replaced by `fill` where the
// bool condition says, then biased. Those two inputs are optional, and broadcast with the scores. An optional
// second output takes the weights.
MOTE_CONTRACT(kAttention, Attention, (queries, keys, values, condition, bias));
MOTE_SLOTS(kAttention, attention_f32);
MOTE_CONTRACT(kPool, Pool, (x), .rows = Rows::kWindow, .takes_epilogue = true, .widens_input = true);
MOTE_SLOTS(kPool, max_pool_f32, mean_pool_f32);
// Columns [N, places..., groups * taps * channels of a group], the image's sizes, and what to crop from their starts.
MOTE_CONTRACT(kCol2Im, Col2Im, (columns, sizes, crops), .shape_inputs = input_set(sizes), .rows = Rows::kSpread,
              .takes_epilogue = true);
MOTE_SLOTS(kCol2Im, col2im_f32);
// The input's share of the gates [T, B, gates * H], in ONNX's order, and the packed recurrent weights. Optional: their
// bias, the first states [B, H], and int32 lengths [B]. Gives every hidden state [T, B, H], zero past a sequence's
// length; the last one; and an LSTM's last cell state. The int8 slots' weights are in the layout
// fb::Int8Layout::Rows, shaped [1, enough, columns], and have a float32 scale for each column.
MOTE_CONTRACT(kRecurrent, Recurrent, (gates, weights, bias, hidden, cell, lengths, scales));
MOTE_SLOTS(kRecurrent, lstm_f32, gru_f32, lstm_i8, gru_i8);

}  // namespace mote
