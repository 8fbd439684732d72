#include "converter/convert.h"
#include "converter/graph/inspect.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

struct Pass {
  const char* name;
  void (*run)(Graph&);
  bool is_optional = true;
};

#ifdef NDEBUG
constexpr bool kAlwaysVerifies = false;
#else
constexpr bool kAlwaysVerifies = true;
#endif

const std::vector<Pass> kSimplifying = {
    {"branches", trim_branches},
    {"last", compute_only_last, false},
    {"layout", sink_transposes},
    {"patterns", recognise_patterns},
    {"fourier-convolutions", recognise_fourier_convolutions},
    {"spectrograms", fuse_spectrograms},
    {"padding", fold_padding},
    {"affine", fold_affine},
    {"lookups", simplify_lookups},
};

const std::vector<Pass> kChoosingKernels = {
    {"int8", fuse_int8},
    {"dead-channels", remove_dead_channels},
    {"integer-scales", fuse_integer_scales},
    {"small-weights", pack_small_weights},
    {"windows", split_windows},
    {"pack", pack_weights, false},
    {"ties", tie_weights},
    {"clamps", fuse_clamps},
    {"fast-convolutions", use_fast_convolutions},
    {"attention", fuse_attention},
    {"matmul-transposes", absorb_matmul_transposes},
    {"scalars", build_in_scalars},
    {"wide-halves", keep_halves_wide},
    {"casts", absorb_casts},
    {"chains", fuse_chains},
    {"half-tables", tabulate_half_chains},
    {"epilogues", fuse_epilogues},
    {"recurrences", shorten_recurrences},
    {"views", view_still_transposes},
};

void finish_pass(const char* name, Graph& graph) {
  graph.free_unused_constants();
  if (graph.options.on_pass) graph.options.on_pass(name, graph_text(graph));
  if (kAlwaysVerifies || graph.options.on_pass) verify_graph(graph, name);
}

void run_passes(const char* stage_before, const std::vector<Pass>& passes, Graph& graph) {
  finish_pass(stage_before, graph);
  const std::set<std::string>& disabled = graph.options.disabled_passes;
  for (const Pass& pass : passes) {
    if (!pass.is_optional || !(disabled.contains(pass.name) || disabled.contains("all"))) pass.run(graph);
    finish_pass(pass.name, graph);
  }
}

}  // namespace

void simplify_graph(Graph& graph) { run_passes("import", kSimplifying, graph); }

void choose_kernels(Graph& graph) { run_passes("compress", kChoosingKernels, graph); }

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  for (const std::vector<Pass>* passes : {&kSimplifying, &kChoosingKernels}) {
    for (const Pass& pass : *passes) {
      if (pass.is_optional) names.emplace_back(pass.name);
    }
  }
  return names;
}

}  // namespace mote::convert
