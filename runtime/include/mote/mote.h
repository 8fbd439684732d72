/* The mote runtime. It has no heap and no global state: a model lives in memory that the caller lends it. */
#ifndef MOTE_MOTE_H_
#define MOTE_MOTE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MOTE_FORMAT_VERSION 1
#define MOTE_MAX_RANK 8

typedef enum mote_status {
  MOTE_OK = 0,
  /* Lend `needed_bytes` more (mote_add_memory; for mote_load, an arena of that size) and repeat the call. */
  MOTE_NEED_MEMORY = 1,
  /* mote_step has more steps to run. */
  MOTE_PAUSED = 2,
  MOTE_INVALID_MODEL = 3,
  MOTE_NEWER_FORMAT = 4,
  MOTE_MISSING_KERNEL = 5,
  MOTE_INVALID_INPUT = 6,
  /* A node refused its operands. The model stays usable. */
  MOTE_RUN_FAILED = 7,
  MOTE_LIMIT_EXCEEDED = 8
} mote_status;

/* Numbered as in ONNX. Types narrower than a byte take one byte an element, signed ones sign-extended. */
typedef enum mote_type {
  MOTE_UNDEFINED = 0,
  MOTE_FLOAT32 = 1,
  MOTE_UINT8 = 2,
  MOTE_INT8 = 3,
  MOTE_UINT16 = 4,
  MOTE_INT16 = 5,
  MOTE_INT32 = 6,
  MOTE_INT64 = 7,
  MOTE_STRING = 8,
  MOTE_BOOL = 9,
  MOTE_FLOAT16 = 10,
  MOTE_FLOAT64 = 11,
  MOTE_UINT32 = 12,
  MOTE_UINT64 = 13,
  MOTE_BFLOAT16 = 16,
  MOTE_FLOAT8E4M3FN = 17,
  MOTE_FLOAT8E4M3FNUZ = 18,
  MOTE_FLOAT8E5M2 = 19,
  MOTE_FLOAT8E5M2FNUZ = 20,
  MOTE_UINT4 = 21,
  MOTE_INT4 = 22,
  MOTE_FLOAT4E2M1 = 23,
  MOTE_FLOAT8E8M0 = 24,
  MOTE_UINT2 = 25,
  MOTE_INT2 = 26,
  MOTE_FLOAT6E2M3 = 27,
  MOTE_FLOAT6E3M2 = 28
} mote_type;

typedef enum mote_container { MOTE_SEQUENCE = 1, MOTE_OPTIONAL = 2, MOTE_MAP = 3 } mote_container;

typedef struct mote_model mote_model;

/* Filled when a call fails. Every function accepts NULL for it. */
typedef struct mote_error {
  size_t needed_bytes;
  char message[316];
} mote_error;

/* Calls `task(job, thread, begin, end)` over ranges that cover [0, count) exactly once, with `thread` below
   mote_options.threads and never shared by two calls at a time, and returns when all have. */
typedef void (*mote_task)(void* job, uint32_t thread, uint32_t begin, uint32_t end);
typedef void (*mote_parallel_for)(void* pool, mote_task task, void* job, uint32_t count);

/* Zero means the default in every field. Set `size` to sizeof(mote_options), so that fields can be added. */
typedef struct mote_options {
  uint32_t size;
  /* Use only algorithms that give the same bits on every target. */
  bool deterministic;
  /* Prefer small working buffers to speed, as a microcontroller would. */
  bool frugal;
  /* For one run, all loops together. The default is 10,000,000. */
  uint32_t max_loop_iterations;
  /* For random operators. */
  uint32_t seed;
  uint32_t threads;
  mote_parallel_for parallel_for;
  void* pool;
} mote_options;

/* An input or output. Its strings and arrays point into the model file.

   A port of numbers is one tensor. Any other is several, its parts, in this order:
     strings           int32 row numbers in the port's shape; uint8 [rows, width] of UTF-8, padded with zeros
     sequence          the parts of a 1-D tensor of all elements end to end; int64 [length, highest rank] of their
                       shapes, each padded at its end with -1
     optional          a bool scalar, true when present; the parts of the content, ignored when absent
     map               the parts of the 1-D keys; the parts of the 1-D values
     sequence of maps  the parts of the 1-D keys, which all maps share; the parts of the values [maps, keys] */
typedef struct mote_port {
  const char* name;
  /* Of the elements, or of a map's values. */
  mote_type type;
  /* -1 when unknown. */
  int32_t rank;
  /* -1 where dynamic. */
  const int32_t* dims;
  uint32_t part_count;
  /* mote_container values, outermost first; none for a tensor. */
  uint32_t container_count;
  const uint8_t* containers;
  mote_type key_type;
  /* real = scale * (stored - zero_point); `scale` is 0 when the port is not quantised. */
  float scale;
  int32_t zero_point;
} mote_port;

/* A dense row-major tensor inside the model's memory. */
typedef struct mote_tensor {
  void* data;
  size_t bytes;
  mote_type type;
  int32_t rank;
  int32_t dims[MOTE_MAX_RANK];
} mote_tensor;

/* Checks `file` and sets a model up inside `arena`. Both must be aligned to 8 bytes (16 is faster) and outlive the
   model, which needs no freeing. Weights are used in place. `options` may be NULL. */
mote_status mote_load(const void* file, size_t file_bytes, const mote_options* options, void* arena, size_t arena_bytes,
                      mote_model** model, mote_error* error);

/* Lends more memory, for as long as the model lives. A region that adjoins an earlier one merges with it. */
void mote_add_memory(mote_model* model, void* memory, size_t bytes);

/* Frees all the memory that runs have taken, so that whatever fits a model just loaded fits again. Abandons a paused
   run, and forgets the inputs. The state stays. */
void mote_release_memory(mote_model* model);

/* The most memory that the model has had in use, all regions together. */
size_t mote_memory_used(const mote_model* model);

uint32_t mote_input_count(const mote_model* model);
uint32_t mote_output_count(const mote_model* model);

/* These return false, or NULL, when `index` is out of range. */
bool mote_input_port(const mote_model* model, uint32_t index, mote_port* port);
bool mote_output_port(const mote_model* model, uint32_t index, mote_port* port);
const char* mote_input_dim_name(const mote_model* model, uint32_t index, uint32_t axis);
const char* mote_output_dim_name(const mote_model* model, uint32_t index, uint32_t axis);
bool mote_metadata(const mote_model* model, uint32_t index, const char** key, const char** value);

/* Gives one part of an input its shape, and fills `tensor` with where to write its elements. The place and the
   contents last, across runs, until that part is next given a different shape. Abandons a paused run. */
mote_status mote_set_input(mote_model* model, uint32_t index, uint32_t part, int32_t rank, const int32_t* dims,
                           mote_tensor* tensor, mote_error* error);

/* Runs the model, or resumes it after MOTE_NEED_MEMORY or MOTE_PAUSED. While input shapes stay the same, and no shape
   depends on data, it neither plans nor allocates again. */
mote_status mote_run(mote_model* model, mote_error* error);

/* As mote_run, but returns MOTE_PAUSED after at most `steps` steps. */
mote_status mote_step(mote_model* model, uint32_t steps, mote_error* error);

/* Abandons a paused run, so that the next one starts from the beginning, and forgets values given for state inputs. */
void mote_cancel(mote_model* model);

/* One part of an output of the run that has just finished; valid until the next call that changes the model. Returns
   false when there is no such part or no finished run, and for a cache that grows in place. */
bool mote_get_output(const mote_model* model, uint32_t index, uint32_t part, mote_tensor* tensor);

/* As mote_get_output, for any output. A cache that grows in place is stored in another order, so it is copied, and the
   next call of this function may overwrite the copy. */
mote_status mote_read_output(mote_model* model, uint32_t index, uint32_t part, mote_tensor* tensor, mote_error* error);

/* State is a set of outputs, each of which is an input of the next run. They all change at once, when a run finishes:
   one that fails or is abandoned changes none. A state input starts as zeros. Setting it overrides it for one run,
   after which the place from mote_set_input is no longer the input's. */

/* The pairs that the file stores; false when `index` is out of range. */
bool mote_stored_state(const mote_model* model, uint32_t index, uint32_t* output, uint32_t* input);

/* Adds a pair of tensors of one type. Only stored pairs can grow in place. */
mote_status mote_keep_state(mote_model* model, uint32_t output, uint32_t input, mote_error* error);

/* Clears the state, and abandons a paused run. */
void mote_reset(mote_model* model);

/* Copies an output of the run that has just finished to an input, in a model without state. */
mote_status mote_feed_back(mote_model* model, uint32_t output, uint32_t input, mote_error* error);

/* "float32", "int64" and so on. */
const char* mote_type_name(mote_type type);

#ifdef __cplusplus
}
#endif

#endif /* MOTE_MOTE_H_ */
