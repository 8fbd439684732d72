// The C API's inputs, outputs, state and metadata.
#include "runtime/core/state.h"

namespace mote {
namespace {

using Ports = flatbuffers::Vector<flatbuffers::Offset<fb::Port>>;

const fb::Port* port_at(const Ports* ports, uint32_t index) {
  return index < ports->size() ? ports->Get(index) : nullptr;
}

TensorState* part_of(const Model& model, const fb::Port* port, uint32_t part) {
  return port != nullptr && part < port->tensors()->size() ? &model.tensors[port->tensors()->Get(part)] : nullptr;
}

const Tensor* finished_output(const Model& model, uint32_t index, uint32_t part) {
  return model.phase == Model::Phase::kFinished ? part_of(model, port_at(model.file->outputs(), index), part) : nullptr;
}

bool describe(const fb::Port* source, mote_port* port) {
  if (source == nullptr) return false;
  *port = {};
  port->name = source->name()->c_str();
  port->type = static_cast<mote_type>(source->type());
  port->rank = -1;
  if (source->dims() != nullptr) {
    port->rank = static_cast<int32_t>(source->dims()->size());
    port->dims = source->dims()->data();
  }
  port->part_count = source->tensors()->size();
  if (source->containers() != nullptr) {
    port->container_count = source->containers()->size();
    port->containers = source->containers()->Data();
  }
  port->key_type = static_cast<mote_type>(source->key_type());
  port->scale = source->scale();
  port->zero_point = source->zero_point();
  return true;
}

void describe(const Tensor& source, mote_tensor* tensor) {
  tensor->data = source.data;
  tensor->bytes = source.bytes();
  tensor->type = static_cast<mote_type>(source.type);
  tensor->rank = source.rank;
  __builtin_memcpy(tensor->dims, source.dims, sizeof tensor->dims);
}

mote_status shape_input(Model& model, uint32_t index, uint32_t part, int32_t rank, const int32_t* dims,
                        mote_error* error) {
  if (error != nullptr) error->message[0] = '\0';
  const fb::Port* port = port_at(model.file->inputs(), index);
  TensorState* input = part_of(model, port, part);
  if (input == nullptr) {
    say(error, "the model has no input % with a part %", index, part);
    return MOTE_INVALID_INPUT;
  }
  Tensor wanted = *input;
  Shape shape;
  shape.rank = rank;
  for (int axis = 0; axis < min(rank, kMaxRank); ++axis) shape.dims[axis] = wanted.dims[axis] = dims[axis];
  wanted.rank = static_cast<uint8_t>(rank);
  if (!shape.fits(input->type)) {
    say(error, "input \"%\" has shape %, which is negative or beyond the limits of rank 8 and 2 GiB",
        port->name()->c_str(), shape);
    return MOTE_INVALID_INPUT;
  }
  if (!suits_port(*port, part, shape, error)) return MOTE_INVALID_INPUT;
  if (model.keeper != nullptr) {
    const mote_status status = model.keeper->before_input(model, *input, wanted, error);
    if (status != MOTE_OK) return status;
  }
  input->is_given = reshape_tensor(model, *input, wanted, false, error);
  return input->is_given ? MOTE_OK : MOTE_NEED_MEMORY;
}

}  // namespace

const char* dim_name(const fb::Port* port, uint32_t axis) {
  if (port == nullptr || port->dim_names() == nullptr || axis >= port->dim_names()->size()) return nullptr;
  const flatbuffers::String* name = port->dim_names()->Get(axis);
  return name->size() != 0 ? name->c_str() : nullptr;
}

bool suits_port(const fb::Port& port, uint32_t part, const Shape& shape, mote_error* error) {
  if (part != 0 || port.containers() != nullptr || port.dims() == nullptr) return true;
  Shape declared;
  for (const int32_t dim : *port.dims()) declared.push(dim);
  bool suits = declared.rank == shape.rank;
  for (int axis = 0; suits && axis < shape.rank; ++axis) {
    suits = declared.dims[axis] < 0 || declared.dims[axis] == shape.dims[axis];
  }
  if (!suits) say(error, "input \"%\" has shape % but the model expects %", port.name()->c_str(), shape, declared);
  return suits;
}

mote_status show(Model& model, const Tensor& source, mote_tensor* tensor, mote_error* error) {
  Tensor view = source;
  const mote_status status =
      model.keeper != nullptr ? model.keeper->in_port_order(model, &source, view, error) : MOTE_OK;
  describe(view, tensor);
  return status;
}

bool find_keeper(Model& model) {
  const Slot* slot = find_slot("state");
  if (slot != nullptr) slot->help(Step(), &model);
  return slot != nullptr;
}

}  // namespace mote

using mote::Model;

uint32_t mote_input_count(const mote_model* model) { return model->file->inputs()->size(); }

uint32_t mote_output_count(const mote_model* model) { return model->file->outputs()->size(); }

bool mote_input_port(const mote_model* model, uint32_t index, mote_port* port) {
  return mote::describe(mote::port_at(model->file->inputs(), index), port);
}

bool mote_output_port(const mote_model* model, uint32_t index, mote_port* port) {
  return mote::describe(mote::port_at(model->file->outputs(), index), port);
}

const char* mote_input_dim_name(const mote_model* model, uint32_t index, uint32_t axis) {
  return mote::dim_name(mote::port_at(model->file->inputs(), index), axis);
}

const char* mote_output_dim_name(const mote_model* model, uint32_t index, uint32_t axis) {
  return mote::dim_name(mote::port_at(model->file->outputs(), index), axis);
}

bool mote_metadata(const mote_model* model, uint32_t index, const char** key, const char** value) {
  const auto* metadata = model->file->metadata();
  if (metadata == nullptr || index >= metadata->size()) return false;
  *key = metadata->Get(index)->key()->c_str();
  *value = metadata->Get(index)->value()->c_str();
  return true;
}

mote_status mote_set_input(mote_model* model, uint32_t index, uint32_t part, int32_t rank, const int32_t* dims,
                           mote_tensor* tensor, mote_error* error) {
  if (model->phase != Model::Phase::kIdle) mote_cancel(model);
  const mote_status status = mote::shape_input(*model, index, part, rank, dims, error);
  if (status == MOTE_OK) mote::describe(*mote::part_of(*model, model->file->inputs()->Get(index), part), tensor);
  return status;
}

bool mote_get_output(const mote_model* model, uint32_t index, uint32_t part, mote_tensor* tensor) {
  const mote::Tensor* output = mote::finished_output(*model, index, part);
  for (const mote::StatePair* pair = model->state; pair != nullptr; pair = pair->next) {
    if (pair->output == output && pair->axis != 0) return false;
  }
  if (output != nullptr) mote::describe(*output, tensor);
  return output != nullptr;
}

mote_status mote_read_output(mote_model* model, uint32_t index, uint32_t part, mote_tensor* tensor, mote_error* error) {
  if (error != nullptr) error->message[0] = '\0';
  const mote::Tensor* output = mote::finished_output(*model, index, part);
  if (output != nullptr) return mote::show(*model, *output, tensor, error);
  mote::say(error, "no finished run has an output % with a part %", index, part);
  return MOTE_INVALID_INPUT;
}

bool mote_stored_state(const mote_model* model, uint32_t index, uint32_t* output, uint32_t* input) {
  const auto* pairs = model->file->state();
  if (pairs == nullptr || index >= pairs->size()) return false;
  *output = pairs->Get(index)->output();
  *input = pairs->Get(index)->input();
  return true;
}

mote_status mote_keep_state(mote_model* model, uint32_t output, uint32_t input, mote_error* error) {
  if (error != nullptr) error->message[0] = '\0';
  mote_cancel(model);
  if (mote::find_keeper(*model)) return model->keeper->add_pair(*model, output, input, error);
  mote::say(error, "this runtime is trimmed or too old, and lacks the kernels %", "state");
  return MOTE_MISSING_KERNEL;
}

void mote_reset(mote_model* model) {
  mote_cancel(model);
  if (model->keeper != nullptr) model->keeper->reset(*model);
}

mote_status mote_feed_back(mote_model* model, uint32_t output, uint32_t input, mote_error* error) {
  const mote::fb::Port* from = mote::port_at(model->file->outputs(), output);
  const mote::fb::Port* to = mote::port_at(model->file->inputs(), input);
  bool suits = from != nullptr && to != nullptr && model->phase == Model::Phase::kFinished &&
               model->keeper == nullptr && from->tensors()->size() == to->tensors()->size();
  for (uint32_t part = 0; suits && part < to->tensors()->size(); ++part) {
    const mote::Tensor& source = *mote::part_of(*model, from, part);
    const mote::Tensor& target = *mote::part_of(*model, to, part);
    suits = source.type == target.type;
    if (!suits || &source == &target) continue;
    const mote_status status = mote::shape_input(*model, input, part, source.rank, source.dims, error);
    if (status != MOTE_OK) return status;
    __builtin_memcpy(target.data, source.data, source.bytes());
  }
  if (suits) return MOTE_OK;
  if (error != nullptr) error->message[0] = '\0';
  mote::say(error,
            "output % cannot feed input %: they must have one type, a run must have finished, and the model must keep "
            "no state",
            output, input);
  return MOTE_INVALID_INPUT;
}

const char* mote_type_name(mote_type type) { return mote::name_of(static_cast<mote::Type>(type)); }
