// Recurrent layers in float32.
#include "runtime/kernels/linear/recurrent.h"

namespace mote {
namespace {

using recurrent::Gru, recurrent::Lstm, recurrent::prepare, recurrent::run;

struct Exact {
  static MOTE_INLINE F32x4 gate(F32x4 x) { return sigmoid(x); }
  static MOTE_INLINE F32x4 squash(F32x4 x) { return tanh(x); }
  static bool prepare_weights(Step& step, size_t depth) { return mote::prepare_weights(step, 1, depth); }
  static constexpr auto weights_of = mote::weights_of;
};

}  // namespace

MOTE_KERNEL(lstm_f32, (prepare<Lstm, Exact>), (run<Lstm, Exact>));
MOTE_KERNEL(gru_f32, (prepare<Gru, Exact>), (run<Gru, Exact>));

}  // namespace mote
