#include "numerics/errors/evaluation.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>

namespace opbench::numerics {

const protocol::TensorFile* Evaluated::find(const std::string& name) const {
  const auto found = std::ranges::find(tensors, name, &protocol::TensorFile::name);
  return found == tensors.end() ? nullptr : &*found;
}

Evaluated evaluate(client::Worker& worker, protocol::Evaluate request) {
  auto folder = std::make_shared<os::ScratchFolder>();
  request.folder = folder->path();
  return {worker.ask(request), std::move(folder)};
}

TensorReader::TensorReader(const protocol::TensorFile& tensor)
    : path_(tensor.file), file_(tensor.file, std::ios::binary) {}

const std::byte* TensorReader::next(std::size_t bytes) {
  buffer_.resize(bytes);
  if (!file_.read(reinterpret_cast<char*>(buffer_.data()), static_cast<std::streamsize>(bytes))) {
    throw std::runtime_error(path_ + " is missing or shorter than the worker said");
  }
  return buffer_.data();
}

std::size_t element_count(const protocol::TensorFile& tensor) {
  return std::accumulate(tensor.shape.begin(), tensor.shape.end(), std::size_t{1}, std::multiplies<>());
}

Errors errors_between(const protocol::TensorFile& reference, const protocol::TensorFile& actual) {
  const NumberFormat& reference_dtype = *find_format(reference.dtype);
  const NumberFormat& actual_dtype = *find_format(actual.dtype);
  ErrorSums sums(reference_dtype, actual_dtype);
  TensorReader from_reference(reference), from_actual(actual);
  for (std::size_t left = element_count(reference); left > 0;) {
    const std::size_t count = std::min<std::size_t>(left, 1 << 15);
    sums.add(from_reference.next(count * reference_dtype.element_size()),
             from_actual.next(count * actual_dtype.element_size()), count);
    left -= count;
  }
  return sums.errors();
}

}  // namespace opbench::numerics
