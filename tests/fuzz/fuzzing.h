#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "support/error.h"

/// A fuzzer gives any bytes to one part of tir2cl, and checks what comes of them. It throws InputError if that part
/// refuses the bytes. Any other exception is a finding. The file `NAME_fuzzer.cpp` says what each one checks.
namespace tir2cl::fuzz {

void compiler(std::string_view bytes);
void formats(std::string_view bytes);
void meaning(std::string_view bytes);
void plan(std::string_view bytes);
void profile(std::string_view bytes);
void protocol(std::string_view bytes);
void records(std::string_view bytes);
void relax(std::string_view bytes);
void tir(std::string_view bytes);
void weights(std::string_view bytes);

inline void require(bool condition, const std::string& fault) {
  if (!condition) throw std::logic_error(fault);
}

/// Runs a step that may refuse its input, and says whether the step accepted it.
bool accepts(auto step) {
  try {
    step();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Runs a step whose input tir2cl has made itself, so that a refusal is a finding.
auto must_accept(auto step) {
  try {
    return step();
  } catch (const InputError& error) {
    throw std::logic_error(std::string("tir2cl refuses its own output: ") + error.what());
  }
}

}  // namespace tir2cl::fuzz
