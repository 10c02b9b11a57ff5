# Compiles shaders as part of a build. Each is made again when it, a file that it includes, or opsmith changes.
cmake_minimum_required(VERSION 3.20)
project(shaders NONE)

find_program(OPSMITH opsmith REQUIRED)

# add_shaders(NAME TARGET FILE...) makes the target NAME, which builds FILE.TARGET.bin for each file.
function(add_shaders name target)
  foreach(file IN LISTS ARGN)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${file}.${target}.bin)
    add_custom_command(
      OUTPUT ${output}
      COMMAND ${OPSMITH} compile ${CMAKE_CURRENT_SOURCE_DIR}/${file} --target ${target} -o ${output}
              -I ${CMAKE_CURRENT_SOURCE_DIR}/include -MD -MF ${output}.d
      DEPENDS ${file} ${OPSMITH}
      DEPFILE ${output}.d
      COMMENT "Compiling ${file} for ${target}"
      VERBATIM)
    list(APPEND outputs ${output})
  endforeach()
  add_custom_target(${name} ALL DEPENDS ${outputs})
endfunction()

add_shaders(vulkan vulkan1.3 grey.frag plain.frag exposure.comp)
add_shaders(amd gfx1100 exposure.comp)
