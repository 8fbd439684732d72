// The runtime as a Node-API addon. It takes the form of a WebAssembly instance, a memory and exports that work on
// addresses in it, so that web/src drives both with the same code, errors and limits.
#include <node_api.h>

#include <memory>
#include <tuple>

#include "mote/threads.h"
#include "native/node/arguments.h"

namespace mote::node {
namespace {

struct Instance {
  ~Instance() { mote_stop_threads(&options); }

  Memory memory;
  mote_options options = {.size = sizeof(mote_options)};
};

// Each function and each ArrayBuffer keeps its instance alive.
using Owner = std::shared_ptr<Instance>;

void release(napi_env /*env*/, void* /*data*/, void* owner) { delete static_cast<Owner*>(owner); }

template <size_t kCount>
struct Call {
  Call(napi_env env, napi_callback_info info) {
    napi_value values[kCount + 1];
    size_t count = kCount;
    void* data = nullptr;
    napi_get_cb_info(env, info, &count, values, nullptr, &data);
    owner = static_cast<Owner*>(data);
    for (size_t index = 0; index < kCount; ++index) napi_get_value_uint32(env, values[index], &numbers[index]);
  }

  Owner* owner;
  uint32_t numbers[kCount + 1] = {};
};

napi_value number(napi_env env, uint32_t value) {
  napi_value result = nullptr;
  napi_create_uint32(env, value, &result);
  return result;
}

template <class Result, class... Parameters, size_t... kIndices>
uint32_t invoke(Result (*function)(Parameters...), Memory& memory, const uint32_t* numbers,
                std::index_sequence<kIndices...> /*indices*/) {
  std::tuple<Argument<Parameters>...> arguments{Argument<Parameters>(memory, numbers[kIndices])...};
  const auto call = [&] { return function(std::get<kIndices>(arguments).get()...); };
  uint32_t result = 0;
  if constexpr (std::is_void_v<Result>) {
    call();
  } else if constexpr (std::is_pointer_v<Result>) {
    result = memory.address_of_text(call());
  } else {
    result = static_cast<uint32_t>(call());
  }
  (std::get<kIndices>(arguments).finish(), ...);
  return result;
}

template <class Result, class... Parameters>
constexpr size_t arity(Result (* /*function*/)(Parameters...)) {
  return sizeof...(Parameters);
}

template <auto kFunction>
napi_value exported(napi_env env, napi_callback_info info) {
  const Call<arity(kFunction)> call(env, info);
  return number(env,
                invoke(kFunction, (*call.owner)->memory, call.numbers, std::make_index_sequence<arity(kFunction)>()));
}

uint32_t web_build() { return kMoteWebInterface << 8; }

napi_value load(napi_env env, napi_callback_info info) {
  const Call<7> call(env, info);
  auto& [memory, options] = **call.owner;
  const auto [file, file_bytes, given, arena, arena_bytes, model_at, error_at, unused] = call.numbers;
  const auto* words = reinterpret_cast<const uint32_t*>(memory.at(given));
  options.deterministic = words[1] != 0;
  options.max_loop_iterations = words[2];
  options.seed = words[3];
  mote_model* model = nullptr;
  mote_error error = {};
  const mote_status status =
      mote_load(memory.at(file), file_bytes, &options, memory.at(arena), arena_bytes, &model, &error);
  write({memory, model_at}, model);
  write({memory, error_at}, error);
  return number(env, status);
}

// Before `load`. Gives the number that there are.
napi_value start_threads(napi_env env, napi_callback_info info) {
  const Call<1> call(env, info);
  mote_start_threads(&(*call.owner)->options, call.numbers[0]);
  return number(env, (*call.owner)->options.threads);
}

// The model must not run again.
napi_value stop_threads(napi_env env, napi_callback_info info) {
  mote_stop_threads(&(*Call<0>(env, info).owner)->options);
  return nullptr;
}

// Adds pages, and gives an ArrayBuffer of all there are, or nothing. The one before must have been detached.
napi_value grow(napi_env env, napi_callback_info info) {
  const Call<1> call(env, info);
  Memory& memory = (*call.owner)->memory;
  napi_value buffer = nullptr;
  if (memory.grow(call.numbers[0])) {
    napi_create_external_arraybuffer(env, memory.at(0), memory.bytes(), release, new Owner(*call.owner), &buffer);
  }
  return buffer;
}

napi_value detach(napi_env env, napi_callback_info info) {
  napi_value buffer = nullptr;
  size_t count = 1;
  napi_get_cb_info(env, info, &count, &buffer, nullptr, nullptr);
  napi_detach_arraybuffer(env, buffer);
  return nullptr;
}

#define MOTE_AS_IS(name) {"mote_" #name, exported<mote_##name>}
// clang-format off
constexpr std::pair<const char*, napi_callback> kExports[] = {
    {"grow", grow}, {"detach", detach}, {"start_threads", start_threads}, {"mote_pool_stop", stop_threads},
    {"mote_load", load}, {"mote_web_build", exported<web_build>},
    MOTE_AS_IS(add_memory), MOTE_AS_IS(release_memory), MOTE_AS_IS(input_port), MOTE_AS_IS(output_port),
    MOTE_AS_IS(input_dim_name), MOTE_AS_IS(output_dim_name), MOTE_AS_IS(metadata), MOTE_AS_IS(set_input),
    MOTE_AS_IS(step), MOTE_AS_IS(cancel), MOTE_AS_IS(read_output), MOTE_AS_IS(stored_state), MOTE_AS_IS(keep_state),
    MOTE_AS_IS(reset), MOTE_AS_IS(trace_both), MOTE_AS_IS(web_undo), MOTE_AS_IS(state_read), MOTE_AS_IS(state_change),
    MOTE_AS_IS(profile_position), MOTE_AS_IS(profile_frame), MOTE_AS_IS(profile_lasting), MOTE_AS_IS(profile_step)};
// clang-format on

napi_value instantiate(napi_env env, napi_callback_info /*info*/) {
  const auto instance = std::make_shared<Instance>();
  napi_value exports = nullptr;
  napi_create_object(env, &exports);
  for (const auto& [name, callback] : kExports) {
    auto* owner = new Owner(instance);
    napi_value function = nullptr;
    napi_create_function(env, name, NAPI_AUTO_LENGTH, callback, owner, &function);
    napi_add_finalizer(env, function, nullptr, release, owner, nullptr);
    napi_set_named_property(env, exports, name, function);
  }
  return exports;
}

}  // namespace
}  // namespace mote::node

NAPI_MODULE_INIT() {
  napi_value function = nullptr;
  napi_create_function(env, "instantiate", NAPI_AUTO_LENGTH, mote::node::instantiate, nullptr, &function);
  return function;
}
