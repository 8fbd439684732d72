/* Finds where a NaN or an infinity comes from. Programs that do not call it link none of it. */
#ifndef MOTE_TRACE_H_
#define MOTE_TRACE_H_

#include "mote/mote.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MOTE_MAX_TRACED_OPERANDS 4
#define MOTE_MAX_TRACED_NODES 8

typedef struct mote_nonfinite {
  /* A NaN or an infinity; 0 when no node made one. */
  double value;
  /* For an elementwise node, the values that this element came from. For any other, the element of greatest magnitude
     in each float input. */
  double operands[MOTE_MAX_TRACED_OPERANDS];
  uint32_t operand_count;
  /* The element's place in the node's output. */
  uint32_t rank;
  int32_t index[MOTE_MAX_RANK];
  /* The ONNX node's name and operator, inside the model file; empty where the file has none. */
  const char* node;
  const char* op;
  /* Scales and biases that follow a node may have been folded into it. Any of these nodes may be the real cause. */
  uint32_t folded_count;
  const char* folded[MOTE_MAX_TRACED_NODES];
} mote_nonfinite;

/* As mote_run, but slower, and fills `found` with the first node that made a NaN from finite values or read one from a
   constant; failing that, the first that made an infinity; failing that, the first that turned an infinity into a NaN.
   `found` is filled even if a later node fails.
   The state does not advance. It needs more memory than a plain run, and 24 KB more stack. */
mote_status mote_trace(mote_model* model, mote_nonfinite* found, mote_error* error);

/* As mote_trace, which fills found[0]. If that is a NaN, found[1] is the first infinity, and the other way round. */
mote_status mote_trace_both(mote_model* model, mote_nonfinite found[2], mote_error* error);

#ifdef __cplusplus
}
#endif

#endif /* MOTE_TRACE_H_ */
