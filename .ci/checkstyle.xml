<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "https://checkstyle.org/dtds/configuration_1_3.dtd">
<module name="Checker">
  <module name="FileTabCharacter"/>
  <module name="NewlineAtEndOfFile"/>
  <module name="LineLength"><property name="max" value="120"/></module>
  <module name="FileLength"><property name="max" value="400"/></module>
  <!-- Debian's Checkstyle cannot parse Java 17. The build lints the code itself, with -Xlint:all -Werror. -->
  <module name="RegexpSingleline"><property name="format" value="\s+$"/></module>
</module>
