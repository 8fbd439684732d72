// The stages between import and writing. Each keeps NaN and infinities where the ONNX graph has them.
#pragma once

#include "converter/graph/graph.h"

namespace mote::convert {

// Passes come in two groups. After the first, convolutions are still whole and unpacked, which is where a graph can be
// quantised. Both leave out Options::disabled_passes.
void simplify_graph(Graph& graph);
void choose_kernels(Graph& graph);

void trim_branches(Graph& graph);
void compute_only_last(Graph& graph);
void sink_transposes(Graph& graph);
void recognise_patterns(Graph& graph);
void recognise_fourier_convolutions(Graph& graph);
void fuse_spectrograms(Graph& graph);
void fold_padding(Graph& graph);
void fold_affine(Graph& graph);
void simplify_lookups(Graph& graph);

void fuse_int8(Graph& graph);
void remove_dead_channels(Graph& graph);
void fuse_integer_scales(Graph& graph);
void pack_small_weights(Graph& graph);
void split_windows(Graph& graph);
void pack_weights(Graph& graph);
void tie_weights(Graph& graph);
void fuse_clamps(Graph& graph);
void build_in_scalars(Graph& graph);
void keep_halves_wide(Graph& graph);
void tabulate_half_chains(Graph& graph);
void absorb_casts(Graph& graph);
void fuse_chains(Graph& graph);
void fuse_epilogues(Graph& graph);
void use_fast_convolutions(Graph& graph);
void absorb_matmul_transposes(Graph& graph);
void fuse_attention(Graph& graph);
void view_still_transposes(Graph& graph);
void shorten_recurrences(Graph& graph);

}  // namespace mote::convert
