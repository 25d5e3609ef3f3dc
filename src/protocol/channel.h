#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/descriptor.h"

namespace opbench::protocol {

/// Lines, both ways, over a socket.
class Channel {
 public:
  explicit Channel(os::Descriptor socket) : socket_(std::move(socket)) {}

  int descriptor() const { return socket_.get(); }

  /// False once the other side has gone.
  bool send(std::string line) const;
  /// Waits for more bytes. False once the other side has gone.
  bool fill();
  /// The next whole line among the bytes that have come.
  std::optional<std::string> take_line();

  /// Passes two open descriptors to the other process, with an empty line. False once it has gone.
  bool send_descriptors(const std::array<int, 2>& descriptors) const;
  /// Waits for the next such pair. Empty once the other side has gone.
  std::vector<os::Descriptor> receive_descriptors() const;

 private:
  os::Descriptor socket_;
  std::string received_;
  std::size_t searched_ = 0;
};

}  // namespace opbench::protocol
