cmake_minimum_required(VERSION 3.20.6)

project(SpineCAD)

# The catalogue's checks and Packaging/build_archive.py read these lines as text, so they hold no variables.
# The three addresses are placeholders: docs/slicer.md says what to set before the extension is listed.
set(EXTENSION_HOMEPAGE "https://repository-not-set.invalid/SlicerSpineCAD")
set(EXTENSION_ICONURL "https://repository-not-set.invalid/SlicerSpineCAD/Resources/Icons/SpineCAD.png")
set(EXTENSION_SCREENSHOTURLS "https://repository-not-set.invalid/SlicerSpineCAD/docs/images/panel.png")
set(EXTENSION_CONTRIBUTORS "The SpineCAD contributors")
set(EXTENSION_DESCRIPTION "Disc herniation and vertebral fracture findings from lumbar MRI, level by level. For research only.")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(SpineCAD)

# Slicer's macro silently drops files that are unlisted, or listed through "..". So they are found from here.
file(GLOB_RECURSE scripts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS SpineCADLib/*.py)
file(GLOB_RECURSE resources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS SpineCADLib/* Resources/*)
list(REMOVE_ITEM resources ${scripts})
list(FILTER resources EXCLUDE REGEX "/(__pycache__|\\.)")
slicerMacroBuildScriptedModule(NAME SpineCADLib SCRIPTS ${scripts} RESOURCES ${resources})

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
