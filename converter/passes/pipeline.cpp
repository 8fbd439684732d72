#include <algorithm>

#include "converter/convert.h"
#include "converter/passes/passes.h"

namespace mote::convert {
namespace {

struct Pass {
  // Null for a stage that cannot be left out.
  const char* name;
  void (*run)(Graph&);
};

const std::vector<Pass> kSimplifying = {
    {"layout", sink_transposes}, {"patterns", recognise_patterns}, {"padding", fold_padding},
    {"affine", fold_affine},     {"lookups", simplify_lookups},
};

const std::vector<Pass> kChoosingKernels = {
    {"int8", fuse_int8},
    {"integer-scales", fuse_integer_scales},
    {"small-weights", pack_small_weights},
    {"windows", split_windows},
    {nullptr, pack_weights},
    {"clamps", fuse_clamps},
    {"fast-convolutions", use_fast_convolutions},
    {"matmul-transposes", absorb_matmul_transposes},
    {"attention", fuse_attention},
    {"scalars", build_in_scalars},
    {"casts", absorb_casts},
    {"chains", fuse_chains},
    {"epilogues", fuse_epilogues},
};

void run_passes(const std::vector<Pass>& passes, Graph& graph) {
  const std::set<std::string>& disabled = graph.options.disabled_passes;
  const std::vector<std::string> names = pass_names();
  for (const std::string& name : disabled) {
    if (name == "all" || std::find(names.begin(), names.end(), name) != names.end()) continue;
    std::string listed;
    for (const std::string& other : names) listed += other + ", ";
    throw Error(ErrorCode::kInvalidOption, text_of("there is no pass \"", name, "\"; choose from ", listed, "or all"));
  }
  for (const Pass& pass : passes) {
    if (pass.name == nullptr || !(disabled.contains(pass.name) || disabled.contains("all"))) pass.run(graph);
    graph.free_unused_constants();
  }
}

}  // namespace

void simplify_graph(Graph& graph) { run_passes(kSimplifying, graph); }

void choose_kernels(Graph& graph) { run_passes(kChoosingKernels, graph); }

std::vector<std::string> pass_names() {
  std::vector<std::string> names;
  for (const std::vector<Pass>* passes : {&kSimplifying, &kChoosingKernels}) {
    for (const Pass& pass : *passes) {
      if (pass.name != nullptr && std::find(names.begin(), names.end(), pass.name) == names.end())
        names.emplace_back(pass.name);
    }
  }
  return names;
}

}  // namespace mote::convert
