#include "runtime/c/extensions/tape.h"

#include <algorithm>
#include <set>

#include "runtime/c/eager/internal.h"
#include "runtime/c/extensions/gradients.h"
#include "runtime/ops/wrappers.h"

using namespace runtime;

namespace {

using Id = const void*;

// How one output came about.
struct Entry {
  Operation op;
  Handles inputs;
  TFE_TensorHandle output;
};

cc::Handle Wrap(const TFE_TensorHandle& handle) { return cc::Handle(new TFE_TensorHandle(handle)); }

bool UsesAny(const Entry& entry, const std::set<Id>& ids) {
  return std::any_of(entry.inputs.begin(), entry.inputs.end(),
                     [&](const TFE_TensorHandle& input) { return ids.count(input.id()); });
}

void RequireFloat(const TFE_TensorHandle* handle, const char* what) {
  if (!IsFloating(Required(handle, what).dtype)) {
    throw InvalidArgument(std::string(what) + " must be TF_FLOAT or TF_DOUBLE");
  }
}

// The gradient of each of `sources`, and of what lies between them and the target.
std::map<Id, cc::Handle> Backward(TFE_Context* context, const std::vector<Entry>& entries,
                                  std::set<Id> sources, Id target, const cc::Handle& weights) {
  for (const Entry& entry : entries) {
    if (UsesAny(entry, sources)) sources.insert(entry.output.id());
  }
  std::map<Id, cc::Handle> gradients{{target, weights}};
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
    const auto upstream = gradients.find(entry->output.id());
    if (upstream == gradients.end()) continue;
    const cc::Scope scope{context, entry->output.backing_device};
    std::vector<cc::Handle> inputs;
    for (const TFE_TensorHandle& input : entry->inputs) inputs.push_back(Wrap(input));
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Id id = entry->inputs[i].id();
      if (!sources.count(id)) continue;
      const cc::Handle share = cc::Gradient({scope, entry->op, inputs, i, upstream->second});
      const auto [total, is_first] = gradients.emplace(id, share);
      if (!is_first) total->second = cc::AddV2({context, share.device()}, total->second, share);
    }
  }
  return gradients;
}

}  // namespace

// The context's mutex guards it.
struct TFE_Tape : Recorder {
  void Record(const Operation& op, const Handles& inputs, const Handles& outputs) override {
    const bool is_pairwise = op.definition && op.code() == OpCode::kIdentityN;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!IsFloating(outputs[i].dtype)) continue;  // a shape or a comparison has no gradient
      const Entry entry{op, is_pairwise ? Handles{inputs[i]} : inputs, outputs[i]};
      // A custom device can return a tensor that is on the tape already.
      if (UsesAny(entry, tracked) && tracked.insert(entry.output.id()).second) {
        entries.push_back(entry);
      }
    }
  }

  std::shared_ptr<TFE_Context> context;
  Handles watched;  // with the entries, it keeps each tracked id from being used again
  std::vector<Entry> entries;
  std::set<Id> tracked;
};

TFE_Tape* TFE_NewTape(TFE_Context* context, TF_Status* status) {
  return Guarded(status, nullptr, [&] {
    auto tape = std::make_unique<TFE_Tape>();
    tape->context = Required(context, "context").shared_from_this();
    const std::lock_guard lock(context->mutex);
    context->recorders.push_back(tape.get());
    return tape.release();
  });
}

void TFE_DeleteTape(TFE_Tape* tape) {
  if (!tape) return;
  const std::unique_ptr<TFE_Tape> owned(tape);
  const std::lock_guard lock(tape->context->mutex);
  std::vector<Recorder*>& recorders = tape->context->recorders;
  recorders.erase(std::find(recorders.begin(), recorders.end(), tape));
}

void TFE_TapeWatch(TFE_Tape* tape, TFE_TensorHandle* handle, TF_Status* status) {
  Guarded(status, [&] {
    RequireFloat(handle, "a watched handle");
    const std::lock_guard lock(Required(tape, "tape").context->mutex);
    tape->watched.push_back(*handle);
    tape->tracked.insert(handle->id());
  });
}

void TFE_TapeGradient(TFE_Tape* tape, TFE_TensorHandle* target, TFE_TensorHandle* weights,
                      TFE_TensorHandle** sources, int num_sources, TFE_TensorHandle** gradients,
                      TF_Status* status) {
  Guarded(status, [&] {
    TFE_Context* context = Required(tape, "tape").context.get();
    RequireFloat(target, "target");
    if (weights && weights->dtype != target->dtype) {
      throw InvalidArgument("weights need target's type");
    }
    const cc::Scope scope{context, target->backing_device};
    const cc::Handle seed =
        weights ? Wrap(*weights).To(scope) : cc::FilledLike(scope, Wrap(*target), 1);
    if (seed.dims() != Wrap(*target).dims()) throw InvalidArgument("weights need target's shape");

    std::unique_lock lock(context->mutex);
    const std::vector<Entry> entries = tape->entries;
    std::set<Id> ids;
    for (const TFE_TensorHandle* source : ToVector(sources, num_sources, "sources")) {
      if (!tape->tracked.count(Required(source, "a source").id())) {
        throw InvalidArgument("a source is not on the tape: watch it before the ops that use it");
      }
      ids.insert(source->id());
      Required(gradients, "gradients");
    }
    lock.unlock();

    const std::map<Id, cc::Handle> found = Backward(context, entries, ids, target->id(), seed);
    for (int i = 0; i < num_sources; ++i) {
      const auto gradient = found.find(sources[i]->id());
      gradients[i] = gradient == found.end() ? nullptr : gradient->second.Share();
    }
  });
}
