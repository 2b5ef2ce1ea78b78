/set mode tandem -command
/set prompt tandem "\njshell> " "   ...> "
/set truncation tandem 100000
/set format tandem pre "|  "
/set format tandem post "%n"
/set format tandem errorpre "|  "
/set format tandem errorpost "%n"
/set format tandem errorline "%n|  {err}"
/set format tandem display "|  defined {name}%n" added,modified,replaced-primary-ok
/set format tandem display "" import,statement
/set format tandem display "{name} ==>%n{value}%n" vardecl,varinit,varvalue,assignment,expression-added,modified,replaced,used-primary-ok
/set format tandem display "|  {name} needs: {unresolved}{errors}%n" added,modified,replaced-defined,notdefined
/set format tandem display "|  dropped {name}%n" dropped-primary
