#include "protocol/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace opbench::protocol {
namespace {

/// One byte, with room for two descriptors beside it.
struct DescriptorMessage {
  using Pair = std::array<int, 2>;
  char byte = '\n';
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(Pair))] = {};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
};

}  // namespace

bool Channel::send(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const auto sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) rest.remove_prefix(sent);
  }
  return true;
}

bool Channel::fill() { return socket_.read_some(received_); }

std::optional<std::string> Channel::take_line() {
  const auto end = received_.find('\n', searched_);
  searched_ = end == std::string::npos ? received_.size() : 0;
  if (end == std::string::npos) return std::nullopt;
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

bool Channel::send_descriptors(const std::array<int, 2>& descriptors) const {
  DescriptorMessage message;
  cmsghdr* const rights = CMSG_FIRSTHDR(&message.header);
  *rights = {.cmsg_len = CMSG_LEN(sizeof descriptors), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), descriptors.data(), sizeof descriptors);
  return TEMP_FAILURE_RETRY(sendmsg(socket_.get(), &message.header, MSG_NOSIGNAL)) == 1;
}

std::vector<os::Descriptor> Channel::receive_descriptors() const {
  DescriptorMessage message;
  DescriptorMessage::Pair numbers{};
  if (TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &message.header, MSG_CMSG_CLOEXEC)) != 1) return {};
  const cmsghdr* const rights = CMSG_FIRSTHDR(&message.header);
  if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof numbers)) return {};
  std::memcpy(numbers.data(), CMSG_DATA(rights), sizeof numbers);
  return std::vector<os::Descriptor>(numbers.begin(), numbers.end());
}

}  // namespace opbench::protocol
