<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>nd4jrs</groupId>
    <artifactId>nd4j-cuda-rs-versions</artifactId>
    <version>${revision}</version>
  </parent>

  <artifactId>nd4j-cuda-rs-versions-m2</artifactId>
  <packaging>pom</packaging>
  <description>1.0.0-M2 on the CUDA classes of M2.1, and with an older JavaCPP, as a user had it</description>

  <properties>
    <nd4j.version>1.0.0-M2</nd4j.version>
    <nd4j.cuda.version>1.0.0-M2.1</nd4j.cuda.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.nd4j</groupId>
      <artifactId>nd4j-cuda-${cuda.version}-preset</artifactId>
      <version>${nd4j.cuda.version}</version>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.bytedeco</groupId>
      <artifactId>javacpp</artifactId>
      <version>1.5.5</version>
    </dependency>
  </dependencies>
</project>
