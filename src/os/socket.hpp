// Unix stream sockets. All are non-blocking, and their paths may be of any length.
#pragma once

#include <sys/types.h>

#include <deque>
#include <optional>
#include <span>
#include <string_view>

#include "os/files.hpp"

namespace perdix::os {

/// Replaces whatever is at `path`.
Fd listen_at(const Path& path);

/// Nothing if nobody listens there.
std::optional<Fd> connect_to(const Path& path);

/// Nothing if nobody is waiting.
std::optional<Fd> accept_from(const Fd& listener);

bool peer_is_this_user(const Fd& socket);
/// 0 if it is in a PID namespace that cannot be seen from here.
pid_t peer_process(int socket);

/// How many bytes the socket took, with `attached` if any. Nothing if the peer has gone.
std::optional<std::size_t> send_some(const Fd& socket, std::string_view bytes, const Fd* attached = nullptr);

/// How many bytes were waiting. Nothing if the peer has gone. Descriptors that came along are added to `attached`.
/// Throws EMFILE if there was no room for one, which is then gone.
std::optional<std::size_t> receive_some(const Fd& socket, std::span<char> buffer, std::deque<Fd>& attached);

}  // namespace perdix::os
