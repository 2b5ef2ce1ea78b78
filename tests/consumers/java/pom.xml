<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>consumer</groupId>
  <artifactId>consumer</artifactId>
  <version>1</version>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <repositories>
    <repository>
      <id>tandem</id>
      <url>${tandemRepository}</url>
    </repository>
  </repositories>

  <dependencies>
    <dependency>
      <groupId>dev.tandem</groupId>
      <artifactId>tandem</artifactId>
      <version>${tandemVersion}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.5.0</version>
        <configuration>
          <executable>${java.home}/bin/java</executable>
          <arguments>
            <argument>--class-path</argument>
            <classpath/>
            <argument>consumer.Search</argument>
          </arguments>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
