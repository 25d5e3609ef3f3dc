#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace opbench {
struct Workload;
}

// The small ATen calls that Python's functions and modules make around their main one. Each is a kernel
// launch or a dispatch that a model pays for, so a timed call makes it too.
namespace opbench::ops::python {

/// Changes a workload whose `call` is the main operator, and whose `arguments` follow that operator's schema.
using SideCalls = std::function<void(Workload&)>;

/// The first argument gets a batch of one, and the output loses it.
SideCalls add_batch_dimension(bool in_place);
/// A loss expands its input and its target to one shape.
SideCalls broadcast_pair();
/// A batch norm counts its calls. With no momentum of its own, it takes 1 / count.
SideCalls count_batches(bool as_momentum);
/// An embedding bag flattens a matrix of indices, and makes offsets at which each row is one bag.
SideCalls rows_as_bags();
/// A recurrent module that is given no state makes zeros. A cell makes one tensor, for both parts of an
/// LSTM's.
SideCalls make_zero_state(bool cell);
/// RNNBase.flatten_parameters, which Python calls once as the module moves to a GPU. It puts the weights in
/// one buffer, since cuDNN would otherwise copy them into one in every call. `op` is as "aten::lstm".
SideCalls flatten_for_cudnn(const std::string& op, std::int64_t input_size, std::int64_t hidden_size,
                            std::int64_t projection_size);

}  // namespace opbench::ops::python
