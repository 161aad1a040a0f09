# Without this program CPack would go on, and make a package that declares no dependencies.
find_program(shlibdeps dpkg-shlibdeps)
if(NOT shlibdeps)
  message(FATAL_ERROR "A .deb needs dpkg-shlibdeps: install the package dpkg-dev")
endif()
