// Calls that a host thread and a kernel both make, and what glibc gives for them.
#pragma once

#include <perdix/printf.hpp>

#include <cstddef>
#include <cstdio>
#include <string>

namespace perdix::test {

template <class... Arguments>
std::string glibc(const char* format, Arguments... arguments) {
  std::string text(std::snprintf(nullptr, 0, format, arguments..., 0), '\0');
  std::snprintf(text.data(), text.size() + 1, format, arguments..., 0);
  return text;
}

enum Colour : unsigned char { kRed = 200 };

#define PERDIX_TEN(n) n##0, n##1, n##2, n##3, n##4, n##5, n##6, n##7, n##8, n##9
#define PERDIX_TEN_FIELDS "%d %d %d %d %d %d %d %d %d %d "
#define PERDIX_CASES(CALL, string)                                                                                    \
  CALL("no arguments, 100%%\n");                                                                                      \
  CALL("%hhd %hhu %hd %d %u %c\n", 300, -1, 70000, static_cast<signed char>(-5), true, 'x');                          \
  CALL("%d %lld %llu %zu %td %#lx\n", kRed, -9'000'000'000LL, ~0ULL, sizeof(double), std::ptrdiff_t{-3}, 255UL);      \
  CALL("%f %d %a %.3e %g %G\n", 0.1F, 7, 0.1, -12345.678, 1e-5F, 1e100);                                              \
  CALL("[%*.*f] [%-*d] [%+08.2f]\n", 12, 3, 2.0 / 3, -6, 42, 2.675);                                                  \
  CALL("[%s] [%12s] [%-5.3s] [%.*s] [%s] [%s]\n", string, string, string, 2, string, "", "a literal of over a cell"); \
  CALL("%p %p %p\n", reinterpret_cast<const void*>(0x1234), static_cast<const char*>(nullptr), nullptr);              \
  CALL(PERDIX_TEN_FIELDS PERDIX_TEN_FIELDS PERDIX_TEN_FIELDS PERDIX_TEN_FIELDS "\n", PERDIX_TEN(1), PERDIX_TEN(2),    \
       PERDIX_TEN(3), PERDIX_TEN(4))

PERDIX_INLINE void print_cases(const Writer& out, const char* string) {
#define PERDIX_WITH_PERDIX(...) PERDIX_PRINTF(out, __VA_ARGS__)
  PERDIX_CASES(PERDIX_WITH_PERDIX, string);
  const char unterminated[3] = {'a', 'b', 'c'};
  PERDIX_PRINTF(out, "%.3s %s\n", unterminated, static_cast<const char*>(nullptr));
}

inline std::string expected_cases(const char* string) {
  std::string text;
#define PERDIX_WITH_GLIBC(...) text += glibc(__VA_ARGS__)
  PERDIX_CASES(PERDIX_WITH_GLIBC, string);
  return text + "abc (null)\n";
}

}  // namespace perdix::test
