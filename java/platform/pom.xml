<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>nd4jrs</groupId>
    <artifactId>nd4j-cuda-rs-parent</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>nd4j-cuda-rs-platform-parent</artifactId>
  <packaging>pom</packaging>
  <description>The natives of nd4j-cuda-rs for every platform, or for the one in -Djavacpp.platform</description>

  <modules>
    <module>beta7</module>
    <module>m1</module>
    <module>m1.1</module>
    <module>m2</module>
    <module>m2.1</module>
  </modules>

  <properties>
    <!-- A release that lacks a platform sets its property here to one that it has. -->
    <built.linux-x86_64>linux-x86_64</built.linux-x86_64>
    <built.linux-arm64>linux-arm64</built.linux-arm64>
    <built.windows-x86_64>windows-x86_64</built.windows-x86_64>
    <natives.linux-x86_64>${built.linux-x86_64}</natives.linux-x86_64>
    <natives.linux-arm64>${built.linux-arm64}</natives.linux-arm64>
    <natives.windows-x86_64>${built.windows-x86_64}</natives.windows-x86_64>
  </properties>

  <dependencies>
    <dependency>
      <groupId>nd4jrs</groupId>
      <artifactId>nd4j-cuda-rs</artifactId>
      <version>${project.version}</version>
      <classifier>${natives.linux-x86_64}</classifier>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.bytedeco</groupId>
      <artifactId>javacpp</artifactId>
      <version>${javacpp.version}</version>
      <classifier>${natives.linux-x86_64}</classifier>
    </dependency>
    <dependency>
      <groupId>nd4jrs</groupId>
      <artifactId>nd4j-cuda-rs</artifactId>
      <version>${project.version}</version>
      <classifier>${natives.linux-arm64}</classifier>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.bytedeco</groupId>
      <artifactId>javacpp</artifactId>
      <version>${javacpp.version}</version>
      <classifier>${natives.linux-arm64}</classifier>
    </dependency>
    <dependency>
      <groupId>nd4jrs</groupId>
      <artifactId>nd4j-cuda-rs</artifactId>
      <version>${project.version}</version>
      <classifier>${natives.windows-x86_64}</classifier>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.bytedeco</groupId>
      <artifactId>javacpp</artifactId>
      <version>${javacpp.version}</version>
      <classifier>${natives.windows-x86_64}</classifier>
    </dependency>
  </dependencies>

  <profiles>
    <!-- It changes properties and not dependencies, so build tools that ignore profiles still get every platform. -->
    <profile>
      <id>one-platform</id>
      <activation>
        <property>
          <name>javacpp.platform</name>
        </property>
      </activation>
      <properties>
        <natives.linux-x86_64>${javacpp.platform}</natives.linux-x86_64>
        <natives.linux-arm64>${javacpp.platform}</natives.linux-arm64>
        <natives.windows-x86_64>${javacpp.platform}</natives.windows-x86_64>
      </properties>
    </profile>
  </profiles>
</project>
